/**
 * Minimum-cost flow between brokers, by cancelling. A *unit* is a replica or a leadership. While handing units along
 * some chain or ring of brokers lowers the total cost, that is done; when none does, the cost is least.
 *
 * The graph has one node a broker, and an edge costs what its cheapest unit does, so it stays small however many units
 * there are. Edges go stale as units move: each is checked as it is used, and all are read again before stopping.
 */

export interface Network {
  /** The number of brokers in the fleet, and those of them that take part. */
  size: number;
  nodes: number[];
  /** The cost of the broker holding one unit more, or one fewer. It must rise with the broker's load. */
  strain(broker: number, change: 1 | -1): number;
  /** By receiving broker, the cost of the cheapest unit that this broker could hand to it, or Infinity. */
  costsFrom(broker: number): Float64Array;
  /** Hands over a unit that costs at most this much, and returns what takes it back. */
  hand(from: number, to: number, cost: number): (() => void) | undefined;
}

interface Edges {
  to: number[];
  cost: Float64Array;
}

/** A ring starts and ends with the same broker. */
type Route = number[];

export function canImprove(network: Network): boolean {
  return findRoute(network, readAll(network)) !== undefined;
}

export function minimise(network: Network): void {
  for (let improved = true; improved;) {
    improved = false;
    const edges = readAll(network);
    const banned = new Map<number, number[]>();
    for (let route = findRoute(network, edges); route; route = findRoute(network, edges)) {
      let blocked = follow(network, edges, route);
      improved ||= !blocked;
      while (!blocked && helpsBothEnds(network, route)) blocked = follow(network, edges, route);
      if (!blocked) continue;
      const [from, to] = blocked;
      const expected = edges[from]!.cost[to]!;
      const costs = network.costsFrom(from);
      // The edge is there, but not together with the rest of the route, as when two hops need one partition.
      if (costs[to]! <= expected) banned.getOrInsert(from, []).push(to);
      for (const other of banned.get(from) ?? []) costs[other] = Infinity;
      edges[from] = edgesOf(network, costs);
    }
  }
}

function readAll(network: Network): Edges[] {
  const edges: Edges[] = [];
  for (const broker of network.nodes) edges[broker] = edgesOf(network, network.costsFrom(broker));
  return edges;
}

function edgesOf({ nodes }: Network, cost: Float64Array): Edges {
  return { to: nodes.filter((broker) => cost[broker]! < Infinity), cost };
}

function helpsBothEnds(network: Network, route: Route): boolean {
  const [first, last] = [route[0]!, route.at(-1)!];
  return first === last || (network.strain(first, -1) < 0 && network.strain(last, 1) < 0);
}

/** Hands one unit over every hop, last hop first so that each makes room for the next; or none, naming the hop that failed. */
function follow(network: Network, edges: Edges[], route: Route): [number, number] | undefined {
  const undos: (() => void)[] = [];
  for (let hop = route.length - 1; hop > 0; hop--) {
    const [from, to] = [route[hop - 1]!, route[hop]!];
    const undo = network.hand(from, to, edges[from]!.cost[to]!);
    if (!undo) {
      for (const takeBack of undos.reverse()) takeBack();
      return [from, to];
    }
    undos.push(undo);
  }
  return undefined;
}

/** Bellman-Ford from every broker at once: a ring of negative cost if it meets one, or else the best chain. */
function findRoute(network: Network, edges: Edges[]): Route | undefined {
  const distance = new Float64Array(network.size);
  const previous = new Int32Array(network.size).fill(-1);
  for (const broker of network.nodes) distance[broker] = network.strain(broker, -1);
  for (let changed = network.nodes; changed.length > 0;) {
    const next = new Set<number>();
    for (const from of changed.toSorted((a, b) => distance[a]! - distance[b]!)) {
      next.delete(from);
      const { to: targets, cost } = edges[from]!;
      const here = distance[from]!;
      for (const to of targets) {
        if (here + cost[to]! >= distance[to]!) continue;
        distance[to] = here + cost[to]!;
        previous[to] = from;
        next.add(to);
      }
    }
    const ring = findRing(previous);
    if (ring) return ring;
    changed = [...next];
  }

  let [end, least] = [-1, 0];
  for (const broker of network.nodes) {
    const total = distance[broker]! + network.strain(broker, 1);
    if (total < least) [end, least] = [broker, total];
  }
  const chain = [];
  for (let broker = end; broker >= 0; broker = previous[broker]!) chain.unshift(broker);
  return chain.length > 1 ? chain : undefined;
}

function findRing(previous: Int32Array): Route | undefined {
  const walkOf = new Int32Array(previous.length).fill(-1);
  for (const start of previous.keys()) {
    let broker = start;
    for (; broker >= 0 && walkOf[broker]! < 0; broker = previous[broker]!) walkOf[broker] = start;
    if (broker < 0 || walkOf[broker] !== start) continue;
    const ring = [broker];
    do ring.unshift(previous[ring[0]!]!);
    while (ring[0] !== broker);
    return ring;
  }
  return undefined;
}
