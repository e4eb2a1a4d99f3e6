// Time as a grid: it runs up each column and then on to the next. Dragging selects a stretch.
const HEAT = { left: 56, top: 6, bottom: 22, cellHeight: 4, maxCellWidth: 64 };

class HeatMap {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {HeatData} data
	 * @param {(range: [number, number] | null) => void} selected gets the first cell and the end
	 */
	constructor(canvas, data, selected) {
		this.canvas = canvas;
		this.data = data;
		this.columns = Math.ceil(data.cells / data.rows);
		this.cellWidth = 1;
		/** @type {[number, number] | null} */
		this.range = null;
		this.weights = this.weighCells();
		this.selected = selected;
	}

	/** Long waits cover many cells, so they are added as steps up and down. @returns {Float64Array} */
	weighCells() {
		const { cells, moments } = this.data;
		const weights = new Float64Array(cells + 1);
		const steps = new Float64Array(cells + 2);

		for (let i = 0; i < moments.length; i += 4) {
			const [, start, span, weight] = moments.slice(i, i + 4);
			const first = Math.floor(start);
			const last = Math.floor(start + span);
			if (first === last) {
				weights[first] += weight;
				continue;
			}
			weights[first] += (weight * (first + 1 - start)) / span;
			weights[last] += (weight * (start + span - last)) / span;
			steps[first + 1] += weight / span;
			steps[last] -= weight / span;
		}
		let level = 0;
		return weights.map((weight, cell) => weight + (level += steps[cell]));
	}

	/** @param {number} count of nodes @param {[number, number]} range @returns {Float64Array} */
	weighNodes(count, [from, to]) {
		const { moments } = this.data;
		const self = new Float64Array(count);

		for (let i = 0; i < moments.length; i += 4) {
			const [node, start, span, weight] = moments.slice(i, i + 4);
			const overlap = Math.min(start + span, to) - Math.max(start, from);
			if (span) self[node] += (weight * Math.max(overlap, 0)) / span;
			else if (start >= from && start < to) self[node] += weight;
		}
		return self;
	}

	/** @param {MouseEvent} event @returns {number} */
	cellAt(event) {
		const { rows, cells } = this.data;
		const box = this.canvas.getBoundingClientRect();
		/** @param {number} value @param {number} count */
		const within = (value, count) => Math.max(0, Math.min(count - 1, Math.floor(value)));
		const column = within((event.clientX - box.left - HEAT.left) / this.cellWidth, this.columns);
		const row = rows - 1 - within((event.clientY - box.top - HEAT.top) / HEAT.cellHeight, rows);
		return Math.min(column * rows + row, cells - 1);
	}

	/** @param {[number, number] | null} range */
	select(range) {
		this.range = range;
		this.draw();
		this.selected(range);
	}

	listen() {
		/** @type {number | null} */
		let anchor = null;
		/** @param {number} from @param {MouseEvent} event @returns {[number, number]} */
		const rangeTo = (from, event) => [Math.min(from, this.cellAt(event)), Math.max(from, this.cellAt(event)) + 1];

		this.canvas.addEventListener("pointerdown", (event) => (anchor = this.cellAt(event)));
		addEventListener("pointermove", (event) => {
			if (anchor === null) return;
			this.range = rangeTo(anchor, event);
			this.draw();
		});
		addEventListener("pointerup", (event) => {
			if (anchor !== null) this.select(rangeTo(anchor, event));
			anchor = null;
		});
		addEventListener("resize", () => this.draw());
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawAxes(pen) {
		const { rows, cell } = this.data;
		const height = rows * HEAT.cellHeight;
		const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((step) => step * this.cellWidth >= 64) ?? 1000;
		/** @param {number} cells */
		const time = (cells) => (cells ? formatWeight(cells * cell, "nanoseconds") : "0");

		pen.font = "11px system-ui, sans-serif";
		pen.fillStyle = "#57606a";
		for (let column = 0; column < this.columns; column += every)
			pen.fillText(time(column * rows), HEAT.left + column * this.cellWidth, HEAT.top + height + 15);
		pen.textAlign = "right";
		for (const part of [0, 0.5, 1])
			pen.fillText(time(part * rows), HEAT.left - 6, HEAT.top + height * (1 - part) + 4 * part);
	}

	draw() {
		const { rows, cells } = this.data;
		const width = this.canvas.clientWidth;
		const height = HEAT.top + rows * HEAT.cellHeight + HEAT.bottom;
		const most = this.weights.reduce((a, b) => Math.max(a, b), 1);

		this.canvas.style.height = `${height}px`;
		this.canvas.width = width * devicePixelRatio;
		this.canvas.height = height * devicePixelRatio;
		this.cellWidth = Math.min(HEAT.maxCellWidth, (width - HEAT.left) / this.columns);
		const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		pen.scale(devicePixelRatio, devicePixelRatio);
		for (let cell = 0; cell < cells; cell++) {
			const heat = this.weights[cell] / most;
			const x = HEAT.left + Math.floor(cell / rows) * this.cellWidth;
			const y = HEAT.top + (rows - 1 - (cell % rows)) * HEAT.cellHeight;
			pen.globalAlpha = !this.range || (cell >= this.range[0] && cell < this.range[1]) ? 1 : 0.25;
			pen.fillStyle = heat > 1e-6 ? `hsl(${44 - 36 * heat},88%,${84 - 34 * heat}%)` : "#eef1f4";
			pen.fillRect(x, y, this.cellWidth - (this.cellWidth > 4 ? 1 : 0), HEAT.cellHeight);
		}
		pen.globalAlpha = 1;
		this.drawAxes(pen);
	}
}
