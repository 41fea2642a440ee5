export const NODE = { width: 128, height: 76 };
export const LABEL = { width: 76, height: 38 };
/** Leaves room for an arrow's head. */
export const GAP = 8;

export interface Point {
  x: number;
  y: number;
}

export type Link = [from: number, to: number];

export interface MapLayout {
  width: number;
  height: number;
  /** Their centres, in the order given. */
  nodes: Point[];
  edges: { path: string; label: Point }[];
}

export const pointText = ({ x, y }: Point) => `${x.toFixed(1)},${y.toFixed(1)}`;
