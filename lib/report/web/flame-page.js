// The page: a heat map whose selection redraws the flame graph under it.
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

	/** @param {HeatData} data */
	const showHeat = (data) => {
		/** @param {number} cell */
		const seconds = (cell) => `${((cell * data.cell) / 1e9).toFixed(data.cell < 1e6 ? 4 : 3)} s`;
		const heat = new HeatMap(byId("heat"), data, (range) => {
			graph.weigh(range ? heat.weighNodes(graph.count, range) : graph.whole);
			byId("clear").disabled = !range;
			byId("selection").textContent = range
				? `${seconds(range[0])} to ${seconds(range[1])}: ${formatWeight(graph.total[0], profile.unit)}`
				: "Time runs up each column, then to the right. Drag to select a stretch.";
		});

		byId("time").hidden = false;
		byId("clear").addEventListener("click", () => heat.select(null));
		heat.listen();
		heat.select(null);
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
	graph.listen();
	graph.draw();
	if (profile.heat) showHeat(profile.heat);
	// The first drawing may have brought a scroll bar, which takes some of the width.
	graph.draw();
}
