// Sums over a profile's moments, for the heat map and the lanes. Times are in cells.

/**
 * @typedef {object} Stretch
 * @property {number} from
 * @property {number} to
 * @property {Set<number>} [lanes] all of them, if there is none
 */

/**
 * @param {HeatData} data
 * @param {(node: number, lane: number, start: number, span: number, weight: number) => void} visit
 */
function eachMoment({ moments }, visit) {
	for (let i = 0; i < moments.length; i += 5)
		visit(moments[i], moments[i + 1], moments[i + 2], moments[i + 3], moments[i + 4]);
}

/**
 * The weight in each of a number of equal bins of time, for each row.
 * Long waits cover many bins, so they are added as steps up and down.
 * @param {HeatData} data @param {number} bins @param {number} rows
 * @param {(lane: number, node: number) => number} rowOf
 * @returns {Float64Array[]}
 */
function weighBins(data, bins, rows, rowOf) {
	const empty = () => Array.from({ length: rows }, () => new Float64Array(bins + 2));
	const [weights, steps] = [empty(), empty()];
	const scale = bins / data.cells;

	eachMoment(data, (node, lane, cell, cells, weight) => {
		const [row, start, span] = [rowOf(lane, node), cell * scale, cells * scale];
		const first = Math.floor(start);
		const last = Math.floor(start + span);
		if (first === last) {
			weights[row][first] += weight;
			return;
		}
		weights[row][first] += (weight * (first + 1 - start)) / span;
		weights[row][last] += (weight * (start + span - last)) / span;
		steps[row][first + 1] += weight / span;
		steps[row][last] -= weight / span;
	});
	return weights.map((own, row) => {
		let level = 0;
		return own.map((weight, bin) => weight + (level += steps[row][bin]));
	});
}

/** @param {HeatData} data @param {number} count of nodes @param {Stretch} stretch @returns {Float64Array} */
function weighNodes(data, count, { from, to, lanes }) {
	const self = new Float64Array(count);

	eachMoment(data, (node, lane, start, span, weight) => {
		if (lanes && !lanes.has(lane)) return;
		const overlap = Math.min(start + span, to) - Math.max(start, from);
		if (span) self[node] += (weight * Math.max(overlap, 0)) / span;
		else if (start >= from && start < to) self[node] += weight;
	});
	return self;
}

/** @param {number} value @param {number} count @returns {number} the nearest index */
function within(value, count) {
	return Math.max(0, Math.min(count - 1, Math.floor(value)));
}

/** Clears a canvas, and gives it a height. @param {HTMLCanvasElement} canvas @param {number} height */
function startDrawing(canvas, height) {
	canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "11px system-ui, sans-serif";
	return pen;
}

/** @param {number} heat from 0 to 1 @returns {string} */
function colourOfHeat(heat) {
	return heat > 1e-6 ? `hsl(${44 - 36 * heat},88%,${84 - 34 * heat}%)` : "#eef1f4";
}

/**
 * Has dragging across a view pick a stretch. The view shows it as it grows.
 * @template Point
 * @param {{canvas: HTMLCanvasElement, pointAt: (event: MouseEvent) => Point,
 *   between: (a: Point, b: Point) => Stretch, draw: (stretch: Stretch | null) => void}} view
 * @param {(stretch: Stretch) => void} picked
 */
function pickByDragging(view, picked) {
	/** @type {Point | null} */
	let anchor = null;

	view.canvas.addEventListener("pointerdown", (event) => (anchor = view.pointAt(event)));
	addEventListener("pointermove", (event) => {
		if (anchor !== null) view.draw(view.between(anchor, view.pointAt(event)));
	});
	addEventListener("pointerup", (event) => {
		if (anchor !== null) picked(view.between(anchor, view.pointAt(event)));
		anchor = null;
	});
}
