import type { OriginId } from '../../routes/origin.ts';

/** One route into a topic. Topics are named by id, which is unique across clusters. */
export interface Hop {
  sourceId: string;
  origins: ReadonlySet<OriginId>;
}

/** How one origin's records on the topic that a group leaves relate to those on the topic that it goes to. */
export interface Path<H> {
  origin: OriginId;
  /** From the first topic up to the nearest one that feeds both. */
  back: H[];
  /** From there down, short of the last hop, which the second topic's own cluster can take at any time. */
  forward: H[];
  /** The second topic's own origin, where these records are to be placed as if they had been born there. */
  countsAs?: OriginId;
}

export interface Ends {
  from: { id: string; origin: OriginId };
  to: { id: string; origin: OriginId };
}

/** The routes into a topic, or undefined if its cluster has not been asked. */
type HopsInto<H> = (topicId: string) => readonly H[] | undefined;

/** The topics that an origin passed on its way to this one, nearest first, as far as they are known. */
function ancestry<H extends Hop>(hopsInto: HopsInto<H>, topicId: string, origin: OriginId) {
  const topics = [topicId];
  const hops: H[] = [];
  for (let known = hopsInto(topicId); known;) {
    const hop = known.find(({ origins }) => origins.has(origin));
    if (!hop || topics.includes(hop.sourceId)) return { topics, hops };
    topics.push(hop.sourceId);
    hops.push(hop);
    known = hopsInto(hop.sourceId);
  }
  return { topics, hops, unknown: hops.at(-1) };
}

/**
 * A path for each origin that both topics hold. `unknown` lists the hops whose sources have to be asked
 * before the paths are complete: in a ring, records come home through clusters that are neither end.
 */
export function pathsBetween<H extends Hop>(
  hopsInto: HopsInto<H>,
  { from, to }: Ends,
): { paths: Path<H>[]; unknown: H[] } {
  const originsOn = (topic: Ends['from']) => [
    topic.origin,
    ...(hopsInto(topic.id) ?? []).flatMap((hop) => [...hop.origins]),
  ];
  const onFirst = new Set(originsOn(from));
  const paths: Path<H>[] = [];
  const unknown: H[] = [];
  for (const origin of new Set(originsOn(to))) {
    const up = ancestry(hopsInto, from.id, origin);
    const down = ancestry(hopsInto, to.id, origin);
    // In a ring the second topic may feed the first, but a copy's position belongs in the log that it came from.
    const nearest = Math.min(1, down.hops.length);
    const meeting = down.topics.findIndex((topic, index) => index >= nearest && up.topics.includes(topic));
    if (meeting >= 0) {
      const back = up.hops.slice(0, up.topics.indexOf(down.topics[meeting] ?? ''));
      paths.push({ origin, back, forward: down.hops.slice(1, meeting).reverse() });
    } else if (onFirst.has(origin)) {
      unknown.push(...[up.unknown, down.unknown].filter((hop) => hop !== undefined));
    }
  }
  return { paths, unknown };
}
