// The page: a heat map and lanes, whose selection redraws the flame graph under them.
{
	/** @type {Profile} */
	const profile = JSON.parse(byId("data").textContent);
	const KINDS = ["user", "kernel", "JIT", "", "waiting"];
	const graph = new FlameGraph(byId("frames"), profile, {
		rootAtTop: true,
		width: () => byId("graph").clientWidth,
		drawn: (rows) => byId("graph").setAttribute("height", rows * ROW),
	});

	/** @param {string} name @param {string} colour */
	const addKey = (name, colour) => {
		const key = byId("legend").appendChild(document.createElement("span"));
		key.textContent = name;
		key.style.setProperty("--colour", colour);
	};

	const count = graph.count;
	/** @type {Float64Array} of the nodes of calls, in what is selected */
	let weights = graph.whole;
	/** @type {{places: Int32Array, zoomed: number} | null} while the graph is by callers */
	let turned = null;

	const reweigh = () => {
		const self = turned ? new Float64Array(graph.count) : weights;
		turned?.places.forEach((place, node) => place < 0 || (self[place] += weights[node]));
		graph.weigh(self);
	};

	const turnRound = () => {
		const start = turned ? 0 : graph.functionIndex(graph.zoomed);
		const [name, , , kind] = profile.functions[start];
		const isCode = start && KINDS[kind];

		if (turned) {
			graph.load(profile.nodes);
			graph.zoomed = turned.zoomed;
			turned = null;
		} else {
			const { nodes, places } = byCallers(graph, isCode ? start : 0);
			turned = { places, zoomed: graph.zoomed };
			graph.load(nodes);
		}
		byId("callers").setAttribute("aria-pressed", Boolean(turned));
		byId("view").textContent = !turned ? "Flame graph" : isCode ? `Callers of ${name}` : "Self weight, and callers";
		reweigh();
	};

	/** @param {HeatData} data */
	const showTime = (data) => {
		/** @param {number} cell */
		const seconds = (cell) => `${((cell * data.cell) / 1e9).toFixed(data.cell < 1e6 ? 4 : 3)} s`;
		/** @param {number} node */
		const isWait = (node) => KINDS[profile.functions[profile.nodes[5 * node + 1]][3]] === "waiting";
		const lanes = new Lanes(byId("lanes"), data, profile.unit, isWait);
		const views = [new HeatMap(byId("heat"), data), lanes];
		/** @type {Stretch | null} */
		let picked = null;

		const draw = () => views.forEach((view) => view.draw(picked));
		/** @param {Stretch | null} stretch */
		const pick = (stretch) => {
			picked = stretch;
			weights = weighNodes(data, count, stretch ?? { from: 0, to: data.cells });
			const total = formatWeight(weights.reduce((a, b) => a + b), profile.unit);
			byId("clear").disabled = !stretch;
			byId("selection").textContent = stretch
				? `${seconds(stretch.from)} to ${seconds(stretch.to)}${stretch.lanes ? ` of ${lanes.describe(stretch.lanes)}` : ""}: ${total}`
				: "In the map, time runs up each column. Drag there, or across threads' lanes, to select a stretch.";
			draw();
			reweigh();
		};

		byId("time").hidden = false;
		byId("clear").addEventListener("click", () => pick(null));
		addEventListener("resize", draw);
		for (const view of views) pickByDragging(view, pick);
		pick(null);
	};

	const before = profile.compared ? `, from ${formatWeight(graph.before[0], profile.unit)} before` : "";
	byId("title").textContent = profile.title;
	byId("summary").textContent = [
		`${profile.what}: ${formatWeight(graph.total[0], profile.unit)}${before}.`,
		...profile.remarks,
	].join(" ");
	if (profile.compared) {
		addKey("grew", colourOfChange(1, 4));
		addKey("shrank", colourOfChange(4, 1));
	} else {
		KINDS.forEach((name, kind) => {
			const example = profile.functions.find((entry) => entry[3] === kind);
			if (name && example) addKey(name, example[4]);
		});
	}
	byId("callers").addEventListener("click", turnRound);
	graph.listen();
	graph.draw();
	if (profile.heat) showTime(profile.heat);
	// The first drawing may have brought a scroll bar, which takes some of the width.
	graph.draw();
}
