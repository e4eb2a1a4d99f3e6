// A flame graph with zoom and search. Names only ever reach the document as text nodes.
"use strict";

/**
 * @typedef {object} HeatData
 * @property {number} rows cells in a column
 * @property {number} cell nanoseconds in a cell
 * @property {number} cells
 * @property {[string, number][]} lanes each thread's name and id
 * @property {number[]} moments five numbers each: node, lane, start and length in cells, weight
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} what
 * @property {"count"|"nanoseconds"|"bytes"} unit
 * @property {boolean} compared
 * @property {string[]} remarks
 * @property {[string, string, string, number, string][]} functions name, module, file, kind, colour
 * @property {number[]} nodes depth first, five numbers each: depth, function, inlined, self, before
 * @property {HeatData} [heat]
 */

const SVG = "http://www.w3.org/2000/svg";
const ROW = 18;
const CHARACTER = 7.3;
const MIN_WIDTH = 0.3;

/**
 * Drops template arguments, the innermost first, and then scopes, as kt_shorten_name() does.
 * @param {string} name @param {number} room @returns {string}
 */
function shorten(name, room) {
	const steps = [
		[/(?<!^|:|operator<?)<(?:->|[^<>])*(?<!-)>/g, "\u2039\u2026\u203a"],
		[/^\u2026?(?:<[^<>]*>|\([^()]*\)|[^:<(])*::(?!\{|operator\(\))/, "\u2026"],
	];

	for (const [part, mark] of /** @type {[RegExp, string][]} */ (steps))
		for (let before = ""; name.length > room && name !== before; name = name.replace(part, mark))
			before = name;
	return name.replaceAll("\u2039", "<").replaceAll("\u203a", ">");
}

/** @param {string} id @returns {any} */
function byId(id) {
	return document.getElementById(id);
}

/** @param {Element} parent @param {string} tag @param {Record<string, string|number>} [attributes] */
function addShape(parent, tag, attributes = {}) {
	const shape = document.createElementNS(SVG, tag);
	for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
	return parent.appendChild(shape);
}

/** @param {number} value @param {Profile["unit"]} unit @returns {string} */
function formatWeight(value, unit) {
	if (unit === "count") return Math.round(value).toLocaleString("en-US");
	const step = unit === "bytes" ? 1024 : 1000;
	const names = unit === "bytes" ? ["B", "KiB", "MiB", "GiB", "TiB"] : ["ns", "us", "ms", "s"];
	let index = 0;
	for (; value >= step && index + 1 < names.length; index++) value /= step;
	return `${value.toFixed(!index || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${names[index]}`;
}

/** @param {number} part @param {number} whole @returns {string} */
function formatShare(part, whole) {
	return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** Red for more and blue for less. @param {number} before @param {number} after @returns {string} */
function colourOfChange(before, after) {
	const change = (after - before) / Math.max(after, before, 1);
	const size = Math.abs(change);
	return `hsl(${change > 0 ? 6 : 214},${Math.min(85, 400 * size)}%,${90 - 28 * size}%)`;
}

/** A name matches if it holds the query as text, or as a regular expression.
 * @param {string} query @returns {(name: string) => boolean} */
function matcher(query) {
	const text = query.toLowerCase();
	try {
		const pattern = new RegExp(query, "i");
		return (name) => name.toLowerCase().includes(text) || pattern.test(name);
	} catch {
		return (name) => name.toLowerCase().includes(text);
	}
}

class FlameGraph {
	/**
	 * @param {SVGGElement} group
	 * @param {Profile} profile
	 * @param {{rootAtTop: boolean, width: () => number, drawn: (rows: number) => void}} view
	 */
	constructor(group, profile, view) {
		this.group = group;
		this.profile = profile;
		this.view = view;
		/** @type {boolean[]} by function */
		this.matches = [];
		this.load(profile.nodes);
	}

	/** Takes a tree of the profile's functions. @param {Profile["nodes"]} nodes */
	load(nodes) {
		this.nodes = nodes;
		this.count = nodes.length / 5;
		this.parent = new Uint32Array(this.count);
		/** Where each node's subtree ends. */
		this.end = new Uint32Array(this.count);
		this.zoomed = 0;

		/** @type {number[]} */
		const chain = [];
		for (let node = 0; node < this.count; node++) {
			chain[this.depth(node)] = node;
			this.parent[node] = node ? chain[this.depth(node) - 1] : 0;
		}
		for (let node = this.count - 1; node >= 0; node--) {
			this.end[node] ||= node + 1;
			this.end[this.parent[node]] ||= this.end[node];
		}
		this.whole = Float64Array.from(this.parent, (_, node) => nodes[5 * node + 3]);
		this.before = this.sum(Float64Array.from(this.parent, (_, node) => nodes[5 * node + 4]));
		this.self = this.whole;
		this.total = this.sum(this.self);
	}

	/** @param {number} node */
	depth(node) {
		return this.nodes[5 * node];
	}

	/** @param {number} node */
	functionIndex(node) {
		return this.nodes[5 * node + 1];
	}

	/** @param {Float64Array} self @returns {Float64Array} */
	sum(self) {
		const total = self.slice();
		for (let node = this.count - 1; node > 0; node--) total[this.parent[node]] += total[node];
		return total;
	}

	/** Connects the search box, the reset button, the pointer and the keys. */
	listen() {
		/** @param {Event} event */
		const nodeOf = (event) => /** @type {any} */ (event.target).closest("[data-node]")?.dataset.node;
		const search = byId("search");

		this.group.addEventListener("click", (event) => this.zoom(Number(nodeOf(event) ?? 0)));
		this.group.addEventListener("mouseover", (event) => {
			byId("details").textContent = this.describe(Number(nodeOf(event) ?? 0));
		});
		search.addEventListener("input", () => this.search(search.value));
		byId("reset").addEventListener("click", () => this.zoom(0));
		addEventListener("resize", () => this.draw());
		addEventListener("keydown", (event) => {
			if (event.key === "Escape") {
				this.zoomed = 0;
				this.search((search.value = ""));
			} else if (event.key === "/" && event.target !== search) {
				event.preventDefault();
				search.focus();
			}
		});
	}

	/** @param {Float64Array} self each node's own weight */
	weigh(self) {
		this.self = self;
		this.total = this.sum(self);
		while (this.zoomed && !this.total[this.zoomed]) this.zoomed = this.parent[this.zoomed];
		this.draw();
	}

	/** @param {number} node */
	zoom(node) {
		this.zoomed = node;
		this.draw();
	}

	/** @param {string} query */
	search(query) {
		const test = matcher(query);
		this.matches = query ? this.profile.functions.map(([name], index) => index > 0 && test(name)) : [];
		this.draw();
	}

	/** The weight of the stacks that hold a match, each counted once. @returns {number} */
	matchedWeight() {
		let weight = 0;
		for (let node = 0; node < this.count; ) {
			const matched = this.matches[this.functionIndex(node)];
			weight += matched ? this.total[node] : 0;
			node = matched ? this.end[node] : node + 1;
		}
		return weight;
	}

	/** @param {number} node @returns {string} */
	describe(node) {
		const { unit, compared, functions } = this.profile;
		const [name, module, file] = functions[this.functionIndex(node)];
		return [
			name + (this.nodes[5 * node + 2] ? " (inlined)" : ""),
			`${formatWeight(this.total[node], unit)} (${formatShare(this.total[node], this.total[0])})`,
			compared ? `before ${formatWeight(this.before[node], unit)}` : "",
			`self ${formatWeight(this.self[node], unit)}`,
			module.split("/").pop(),
			file.split("/").pop(),
		].filter(Boolean).join("  \u00b7  ");
	}

	/** @returns {{node: number, x: number, width: number}[]} */
	layOut() {
		const full = this.view.width();
		const scale = full / (this.total[this.zoomed] || 1);
		const boxes = [];
		/** @type {number[]} by depth */
		const nextX = [];

		for (let node = this.zoomed; node; ) {
			node = this.parent[node];
			boxes.push({ node, x: 0, width: full });
		}
		for (let node = this.zoomed; node < this.end[this.zoomed]; ) {
			const depth = this.depth(node);
			const x = nextX[depth] ?? 0;
			const width = this.total[node] * scale;
			nextX[depth] = x + width;
			nextX[depth + 1] = x;
			if (width >= MIN_WIDTH) boxes.push({ node, x, width });
			node = width >= MIN_WIDTH ? node + 1 : this.end[node];
		}
		return boxes;
	}

	/** @param {number} node @param {number} x @param {number} y @param {number} width */
	drawFrame(node, x, y, width) {
		const [name, , , , colour] = this.profile.functions[this.functionIndex(node)];
		const frame = addShape(this.group, "g", { "data-node": node });
		const fill = this.profile.compared ? colourOfChange(this.before[node], this.total[node]) : colour;
		const room = Math.floor((width - 6) / CHARACTER);

		frame.classList.toggle("above", node < this.zoomed);
		frame.classList.toggle("inlined", this.nodes[5 * node + 2] > 0);
		frame.classList.toggle("match", Boolean(this.matches[this.functionIndex(node)]));
		addShape(frame, "title").textContent = this.describe(node);
		addShape(frame, "rect", { x, y, width: width > 2 ? width - 0.7 : width, height: ROW - 1, rx: 2, fill });
		if (room >= 3) {
			const short = shorten(name, room);
			const label = short.length > room ? `${short.slice(0, room - 1)}\u2026` : short;
			addShape(frame, "text", { x: x + 3, y: y + 13 }).textContent = label;
		}
	}

	draw() {
		const boxes = this.layOut();
		const deepest = boxes.reduce((most, box) => Math.max(most, this.depth(box.node) + 1), 1);

		// With the root at the bottom, shrinking would move the graph from under the pointer.
		this.rows = this.view.rootAtTop ? deepest : Math.max(deepest, this.rows ?? 1);
		this.group.replaceChildren();
		for (const { node, x, width } of boxes) {
			const row = this.view.rootAtTop ? this.depth(node) : this.rows - 1 - this.depth(node);
			this.drawFrame(node, x, row * ROW, width);
		}
		byId("reset").disabled = !this.zoomed;
		byId("matched").textContent = this.matches.length
			? `${formatShare(this.matchedWeight(), this.total[0])} matched`
			: "";
		this.view.drawn(this.rows);
	}
}
