// A lane for each thread, in which time runs to the right. Past a limit, the lightest share one.
const LANE = { left: 170, right: 64, top: 18, height: 18, most: 200, bins: 400 };

class Lanes {
	/**
	 * @param {HTMLCanvasElement} canvas @param {HeatData} data @param {Profile["unit"]} unit
	 * @param {(node: number) => boolean} isWait
	 */
	constructor(canvas, data, unit, isWait) {
		const all = data.lanes.map(([comm, tid], lane) => ({ name: `${comm} (${tid})`, lanes: [lane], total: 0 }));
		let count = 0;

		eachMoment(data, (node, lane, start, span, weight) => {
			all[lane].total += weight;
			count++;
		});
		all.sort((a, b) => b.total - a.total);
		const rest = all.length > LANE.most ? all.splice(LANE.most - 1) : [];
		if (rest.length)
			all.push({
				name: `${rest.length} other threads`,
				lanes: rest.flatMap((row) => row.lanes),
				total: rest.reduce((sum, row) => sum + row.total, 0),
			});
		const rowOf = new Map(all.flatMap((row, index) => row.lanes.map((lane) => [lane, index])));

		this.canvas = canvas;
		this.data = data;
		this.unit = unit;
		this.rows = all;
		// In bins finer than the samples, a busy thread would look striped.
		this.bins = Math.min(data.cells, LANE.bins, Math.max(count, 50));
		/** For each row, the weight of running and then that of waiting. */
		this.weights = weighBins(data, this.bins, 2 * all.length, (lane, node) => 2 * rowOf.get(lane) + Number(isWait(node)));
		const most = this.weights.reduce((high, row) => Math.max(high, ...row), 1);
		/** What fills a bin. */
		this.full = unit === "nanoseconds" ? Math.min(most, (data.cells * data.cell) / this.bins) : most;
	}

	width() {
		return this.canvas.clientWidth - LANE.left - LANE.right;
	}

	/** @param {MouseEvent} event @returns {{row: number, cell: number}} */
	pointAt(event) {
		const box = this.canvas.getBoundingClientRect();
		const x = event.clientX - box.left - LANE.left;
		return {
			row: within((event.clientY - box.top - LANE.top) / LANE.height, this.rows.length),
			cell: within((x / this.width()) * this.data.cells, this.data.cells),
		};
	}

	/** A click, or a drag down the names, takes whole lanes.
	 * @param {ReturnType<Lanes["pointAt"]>} a @param {ReturnType<Lanes["pointAt"]>} b @returns {Stretch} */
	between(a, b) {
		const rows = this.rows.slice(Math.min(a.row, b.row), Math.max(a.row, b.row) + 1);
		const whole = a.cell === b.cell;
		return {
			from: whole ? 0 : Math.min(a.cell, b.cell),
			to: whole ? this.data.cells : Math.max(a.cell, b.cell) + 1,
			lanes: new Set(rows.flatMap((row) => row.lanes)),
		};
	}

	/** @param {Set<number>} lanes @returns {string} */
	describe(lanes) {
		const [comm, tid] = this.data.lanes[[...lanes][0]];
		return lanes.size > 1 ? `${lanes.size} threads` : `${comm} (${tid})`;
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawAxis(pen) {
		const duration = this.data.cells * this.data.cell;
		const least = (80 * duration) / this.width();
		const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);

		pen.fillStyle = "#57606a";
		for (let time = 0; step && time < duration; time += step) {
			const x = LANE.left + (time / duration) * this.width();
			pen.fillRect(x, 3, 1, LANE.top - 5);
			pen.fillText(time ? formatWeight(time, "nanoseconds") : "0", x + 4, 11);
		}
	}

	/** Running rises from the bottom of the lane, and waiting hangs from its top.
	 * @param {CanvasRenderingContext2D} pen @param {number} row @param {number} y */
	drawBars(pen, row, y) {
		const height = LANE.height - 3;
		/** @param {number} bin */
		const edge = (bin) => Math.round(LANE.left + (bin * this.width()) / this.bins);

		pen.fillStyle = colourOfHeat(0);
		pen.fillRect(LANE.left, y, this.width(), height);
		for (const waits of [1, 0]) {
			pen.fillStyle = waits ? "hsl(265,62%,82%)" : colourOfHeat(0.7);
			for (let bin = 0; bin < this.bins; bin++) {
				const share = Math.min(this.weights[2 * row + waits][bin] / this.full, 1);
				const bar = share > 1e-6 ? Math.max(share * height, 1) : 0;
				pen.fillRect(edge(bin), waits ? y : y + height - bar, edge(bin + 1) - edge(bin), bar);
			}
		}
	}

	/** @param {Stretch | null} stretch */
	draw(stretch) {
		const pen = startDrawing(this.canvas, LANE.top + this.rows.length * LANE.height);
		/** @param {number} cell */
		const xOf = (cell) => LANE.left + (cell / this.data.cells) * this.width();

		this.drawAxis(pen);
		this.rows.forEach(({ name, lanes, total }, row) => {
			const y = LANE.top + row * LANE.height;
			const picked = stretch?.lanes?.has(lanes[0]) ?? true;

			this.drawBars(pen, row, y);
			pen.fillStyle = picked ? "#1c2128" : "#9aa4ae";
			pen.fillText(name, 0, y + 11, LANE.left - 8);
			pen.fillText(formatWeight(total, this.unit), xOf(this.data.cells) + 8, y + 11, LANE.right - 8);
			if (!stretch) return;
			const [from, to] = picked ? [stretch.from, stretch.to] : [0, 0];
			pen.fillStyle = "rgba(255,255,255,0.72)";
			pen.fillRect(LANE.left, y, xOf(from) - LANE.left, LANE.height);
			pen.fillRect(xOf(to), y, xOf(this.data.cells) - xOf(to), LANE.height);
		});
	}
}
