// Brings a stand-alone SVG to life: adds its controls, and fits it to the window.
{
	const MARGIN = 12;
	const HEADER = 76;
	const FOOTER = 36;
	const CONTROLS = 460;
	const root = document.documentElement;
	const details = addShape(root, "text", { id: "details", x: MARGIN });
	const controls = addShape(root, "foreignObject", { y: 8, width: CONTROLS, height: 34 });

	/** @param {Element} parent @param {string} tag @param {object} properties @returns {HTMLElement} */
	const addHtml = (parent, tag, properties) =>
		parent.appendChild(Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties));
	const bar = addHtml(controls, "div", {
		style: "display:flex;gap:8px;align-items:center;justify-content:end;padding:2px;background:#fff",
	});
	addHtml(bar, "span", { id: "matched" });
	addHtml(bar, "input", { id: "search", type: "search", placeholder: "Search ( / )", ariaLabel: "Search" });
	addHtml(bar, "button", { id: "reset", textContent: "Reset zoom" });
	details.textContent = "Click a frame to zoom in. Esc starts over.";

	/** @param {SVGTextElement} label @param {string} text @param {number} room */
	const fit = (label, text, room) => {
		label.textContent = text;
		const part = room / label.getComputedTextLength();
		if (part < 1) label.textContent = `${text.slice(0, Math.floor(text.length * part) - 1)}\u2026`;
	};

	/** @type {Profile} */
	const profile = JSON.parse(byId("data").textContent);
	const fullWidth = () => Math.max(innerWidth - 16, 640);
	const graph = new FlameGraph(byId("frames"), profile, {
		rootAtTop: false,
		width: () => fullWidth() - 2 * MARGIN,
		drawn: (rows) => {
			root.removeAttribute("viewBox");
			root.setAttribute("width", String(fullWidth()));
			root.setAttribute("height", String(HEADER + rows * ROW + FOOTER));
			details.setAttribute("y", String(HEADER + rows * ROW + 22));
			controls.setAttribute("x", String(fullWidth() - MARGIN - CONTROLS));
			fit(byId("title"), profile.title, fullWidth() - 2 * MARGIN - CONTROLS);
		},
	});
	graph.listen();
	graph.draw();
}
