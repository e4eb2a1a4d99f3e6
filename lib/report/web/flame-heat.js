// Time as a grid: it runs up each column and then on to the next.
const HEAT = { left: 56, top: 6, bottom: 22, cellHeight: 4, maxCellWidth: 64 };

class HeatMap {
	/** @param {HTMLCanvasElement} canvas @param {HeatData} data */
	constructor(canvas, data) {
		this.canvas = canvas;
		this.data = data;
		this.columns = Math.ceil(data.cells / data.rows);
		this.cellWidth = 1;
		[this.weights] = weighBins(data, data.cells, 1, () => 0);
	}

	/** @param {MouseEvent} event @returns {number} a cell */
	pointAt(event) {
		const { rows, cells } = this.data;
		const box = this.canvas.getBoundingClientRect();
		const column = within((event.clientX - box.left - HEAT.left) / this.cellWidth, this.columns);
		const row = rows - 1 - within((event.clientY - box.top - HEAT.top) / HEAT.cellHeight, rows);
		return Math.min(column * rows + row, cells - 1);
	}

	/** @param {number} a @param {number} b @returns {Stretch} */
	between(a, b) {
		return { from: Math.min(a, b), to: Math.max(a, b) + 1 };
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawAxes(pen) {
		const { rows, cell } = this.data;
		const height = rows * HEAT.cellHeight;
		const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((step) => step * this.cellWidth >= 64) ?? 1000;
		/** @param {number} cells */
		const time = (cells) => (cells ? formatWeight(cells * cell, "nanoseconds") : "0");

		pen.fillStyle = "#57606a";
		for (let column = 0; column < this.columns; column += every)
			pen.fillText(time(column * rows), HEAT.left + column * this.cellWidth, HEAT.top + height + 15);
		pen.textAlign = "right";
		for (const part of [0, 0.5, 1])
			pen.fillText(time(part * rows), HEAT.left - 6, HEAT.top + height * (1 - part) + 4 * part);
	}

	/** @param {Stretch | null} stretch */
	draw(stretch) {
		const { rows, cells } = this.data;
		const pen = startDrawing(this.canvas, HEAT.top + rows * HEAT.cellHeight + HEAT.bottom);
		const most = this.weights.reduce((a, b) => Math.max(a, b), 1);

		this.cellWidth = Math.min(HEAT.maxCellWidth, (this.canvas.clientWidth - HEAT.left) / this.columns);
		for (let cell = 0; cell < cells; cell++) {
			const x = HEAT.left + Math.floor(cell / rows) * this.cellWidth;
			const y = HEAT.top + (rows - 1 - (cell % rows)) * HEAT.cellHeight;
			pen.globalAlpha = !stretch || (cell >= stretch.from && cell < stretch.to) ? 1 : 0.25;
			pen.fillStyle = colourOfHeat(this.weights[cell] / most);
			pen.fillRect(x, y, this.cellWidth - (this.cellWidth > 4 ? 1 : 0), HEAT.cellHeight);
		}
		pen.globalAlpha = 1;
		this.drawAxes(pen);
	}
}
