import { graphlib, layout } from '@dagrejs/dagre';
import { layOutInRing } from './map-ring.ts';
import { GAP, LABEL, type Link, type MapLayout, NODE, type Point, pointText } from './map-shapes.ts';

type Axes = [along: keyof Point, across: keyof Point];

/** Clusters are given by number, so no name ever becomes a key in the library's objects. */
export function layOut(count: number, links: readonly Link[], isUpright: boolean): MapLayout {
  const graph = new graphlib.Graph().setGraph({
    rankdir: isUpright ? 'TB' : 'LR',
    ranksep: isUpright ? 56 : 64,
    nodesep: 30,
    edgesep: 12,
    marginx: 6,
    marginy: 6,
  });
  for (let node = 0; node < count; node++) graph.setNode(`${node}`, { ...NODE });
  for (const [from, to] of links) graph.setEdge(`${from}`, `${to}`, { ...LABEL, labelpos: 'c' });
  // Where every cluster reaches every other, none comes first, and ranks would only tangle the lines.
  if (count > 2 && graphlib.alg.tarjan(graph).length === 1) return layOutInRing(count, links, isUpright);
  layout(graph);

  const axes: Axes = isUpright ? ['y', 'x'] : ['x', 'y'];
  const nodes = Array.from({ length: count }, (_, node) => graph.node(`${node}`) as Point);
  const laid = links.map(([from, to]) => graph.edge(`${from}`, `${to}`) as Point & { points: Point[] });
  const routes = laid.map(({ points }) => points.map((point) => ({ ...point })));
  const ends = links.flatMap(([from, to], index) => {
    const route = routes[index] ?? [];
    return [
      { node: nodes[from], end: route[0], next: route[1], gap: 0 },
      { node: nodes[to], end: route.at(-1), next: route.at(-2), gap: GAP },
    ] as End[];
  });
  dock(ends, axes);
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  const edges = laid.map(({ x, y }, index) => ({ label: { x, y }, path: curveThrough(routes[index] ?? [], axes) }));
  return { width, height, nodes, edges };
}

interface End {
  node: Point;
  end: Point;
  next: Point;
  gap: number;
}

/** Spreads the ends evenly along the side of their node that they face, in an order that keeps them from crossing. */
function dock(ends: readonly End[], [along, across]: Axes): void {
  const size = { x: NODE.width, y: NODE.height };
  const sideOf = ({ node, next }: End) => Math.sign(next[along] - node[along]);
  for (const each of ends) {
    const { node, end, gap } = each;
    const fellows = ends.filter((other) => other.node === node && sideOf(other) === sideOf(each));
    const place = fellows.sort((a, b) => a.next[across] - b.next[across]).indexOf(each);
    end[along] = node[along] + sideOf(each) * (size[along] / 2 + gap);
    end[across] = node[across] + size[across] * ((place + 1) / (fellows.length + 1) - 0.5);
  }
}

/** It passes each point in the direction of the ranks. */
function curveThrough(points: readonly Point[], [along]: Axes): string {
  const steps = points.map((to, index) => {
    const from = points[index - 1];
    if (!from) return `M${pointText(to)}`;
    const middle = { [along]: (from[along] + to[along]) / 2 };
    return `C${pointText({ ...from, ...middle })} ${pointText({ ...to, ...middle })} ${pointText(to)}`;
  });
  return steps.join(' ');
}
