import { GAP, LABEL, type Link, type MapLayout, NODE, type Point, pointText } from './map-shapes.ts';

const MARGIN = 8;

const between = (a: Point, b: Point, share: number) => ({ x: a.x + share * (b.x - a.x), y: a.y + share * (b.y - a.y) });

/** For a mesh or a ring. */
export function layOutInRing(count: number, links: readonly Link[], isUpright: boolean): MapLayout {
  const growth = Math.max(1, count / 3.5) ** 1.3;
  const radius = isUpright ? { x: 195, y: 165 } : { x: 290, y: 170 };
  const spots = Array.from({ length: count }, (_, index) => {
    const angle = (2 * Math.PI * (index - (count % 2 === 0 ? 0.5 : 0))) / count;
    return { x: growth * radius.x * Math.sin(angle), y: -growth * radius.y * Math.cos(angle) };
  });
  const [xs, ys] = [spots.map(({ x }) => x), spots.map(({ y }) => y)];
  const pad = { x: NODE.width / 2 + MARGIN, y: NODE.height / 2 + MARGIN };
  const nodes = spots.map(({ x, y }) => ({ x: x - Math.min(...xs) + pad.x, y: y - Math.min(...ys) + pad.y }));
  const edges = links.flatMap(([from, to]) => {
    const [source, target] = [nodes[from], nodes[to]];
    const isTwoWay = links.some(([back, forth]) => back === to && forth === from);
    const isNeighbour = [1, count - 1].includes(Math.abs(to - from));
    return source && target ? edgeOf(source, target, { isTwoWay, isNeighbour }) : [];
  });
  const size = (values: number[], padding: number) => Math.max(...values) - Math.min(...values) + 2 * padding;
  return { width: size(xs, pad.x), height: size(ys, pad.y), nodes, edges };
}

/** Opposite flows bow apart far enough for both labels. One that crosses the middle has its label near its source. */
function edgeOf(source: Point, target: Point, { isTwoWay, isNeighbour }: Record<'isTwoWay' | 'isNeighbour', boolean>) {
  const length = Math.hypot(target.x - source.x, target.y - source.y);
  const side = { x: (target.y - source.y) / length, y: (source.x - target.x) / length };
  const clear = Math.min(LABEL.width / Math.abs(side.x), LABEL.height / Math.abs(side.y)) + 10;
  const bow = isTwoWay ? (isNeighbour ? clear : 30) : 0;
  const middle = between(source, target, 0.5);
  const control = { x: middle.x + bow * side.x, y: middle.y + bow * side.y };
  const aside = ({ x, y }: Point) => (isTwoWay ? { x: x + 8 * side.x, y: y + 8 * side.y } : { x, y });
  const at = (share: number) =>
    between(between(aside(source), control, share), between(control, aside(target), share), share);
  const points = Array.from({ length: 121 }, (_, step) => at(step / 120));
  const outside = points.filter((point) => !covers(source, point, 0) && !covers(target, point, GAP));
  return { path: `M${outside.map(pointText).join(' ')}`, label: at(isNeighbour ? 0.5 : 0.3) };
}

function covers(node: Point, { x, y }: Point, gap: number): boolean {
  return Math.abs(x - node.x) < NODE.width / 2 + gap && Math.abs(y - node.y) < NODE.height / 2 + gap;
}
