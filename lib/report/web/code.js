// The source and instructions of the frame that was clicked, under the flame graph.
{
	/** @type {[string, string, string][]} name, module, text */
	const listings = JSON.parse(byId("code").textContent);
	const section = document.createElement("section");
	const title = section.appendChild(document.createElement("header")).appendChild(document.createElement("h2"));
	const view = section.appendChild(document.createElement("pre"));

	/** @param {string} text */
	const lineOf = (text) => {
		const line = document.createElement("span");
		const share = Number(/^ *([\d.]+)%/.exec(text)?.[1] ?? 0);

		line.textContent = `${text}\n`;
		line.className = /^(Source$|Instructions | *SELF )/.test(text) ? "heading" : share ? "" : "quiet";
		if (share) line.style.background = `hsla(14,90%,60%,${0.08 + 0.06 * Math.sqrt(share)})`;
		return line;
	};

	/** A frame's tooltip starts with its function's name, and has its module's.
	 * @param {Event} event */
	const show = (event) => {
		const frame = /** @type {any} */ (event.target).closest("[data-node]");
		if (!frame) return;
		const [label, ...rest] = frame.querySelector("title").textContent.split("  \u00b7  ");
		const name = label.replace(/ \(inlined\)$/, "");
		const listing = listings.find(([known, module]) => known === name && rest.includes(module.split("/").pop()));

		title.textContent = `Code of ${name}`;
		view.textContent = listing ? "" : "This page has code only for the busiest functions. For others, use --annotate.";
		for (const line of listing?.[2].trimEnd().split("\n") ?? []) view.append(lineOf(line));
		view.scrollTop = 0;
	};

	if (listings.length) {
		section.id = "code-view";
		title.textContent = "Code";
		view.textContent = "Click a frame to see its source and instructions.";
		byId("details").before(section);
		// Before the click zooms, which replaces the frame.
		byId("frames").addEventListener("click", show, true);
	}
}
