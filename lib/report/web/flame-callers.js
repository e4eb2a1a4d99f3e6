// A flame graph's tree turned round, so that it leads from functions to their callers.

/**
 * @param {FlameGraph} graph as it shows calls
 * @param {number} start a function, from whose innermost call each stack is taken; or 0 for all its frames
 * @returns {{nodes: number[], places: Int32Array}} the new tree, and where each old node's weight goes, or -1
 */
function byCallers(graph, start) {
	const { functions } = graph.profile;
	/** @typedef {{from: number, callers: number[]}} Caller a node of the old tree, and indexes of these */
	/** @type {Caller[]} */
	const found = [{ from: 0, callers: [] }];
	/** @type {Map<number, number>} */
	const known = new Map();
	const ends = new Int32Array(graph.count).fill(-1);

	for (let leaf = 1; leaf < graph.count; leaf++) {
		if (!graph.nodes[5 * leaf + 3] && !graph.nodes[5 * leaf + 4]) continue;
		let node = leaf;
		while (start && node && graph.functionIndex(node) !== start) node = graph.parent[node];
		for (let at = 0; node; node = graph.parent[node]) {
			const key = at * functions.length + graph.functionIndex(node);
			if (!known.has(key)) {
				known.set(key, found.length);
				found[at].callers.push(found.length);
				found.push({ from: node, callers: [] });
			}
			ends[leaf] = at = known.get(key);
		}
	}

	/** @param {number} index */
	const name = (index) => functions[graph.functionIndex(found[index].from)][0];
	const order = new Int32Array(found.length);
	/** @type {number[]} */
	const nodes = [];
	for (const pending = [[0, 0]]; pending.length; ) {
		const [index, depth] = pending.pop();
		const { from, callers } = found[index];
		order[index] = nodes.length / 5;
		nodes.push(depth, graph.functionIndex(from), graph.nodes[5 * from + 2], 0, 0);
		callers.sort((a, b) => (name(a) < name(b) ? 1 : -1));
		for (const caller of callers) pending.push([caller, depth + 1]);
	}
	const places = ends.map((end) => (end < 0 ? end : order[end]));
	places.forEach((place, leaf) => {
		if (place < 0) return;
		nodes[5 * place + 3] += graph.nodes[5 * leaf + 3];
		nodes[5 * place + 4] += graph.nodes[5 * leaf + 4];
	});
	return { nodes, places };
}
