// Flows that a command makes for itself, where the config has none.

import { MIRROR_DEFAULTS, type MirrorConfig } from '../config/config.ts';
import { type Flow, flowsOf } from '../config/flows.ts';
import { type KferryError, refusal } from '../model/errors.ts';
import { matchesAny, type Pattern } from '../model/patterns.ts';
import { select } from '../routes/select.ts';
import type { Choice, ClusterPair } from './choice.ts';
import type { Inflow } from './map/inflow.ts';

function exactly(topics: readonly string[]): Pattern {
  const listed = new Set(topics);
  return { source: topics.join('|'), matches: (topic) => listed.has(topic) };
}

/** A one-way flow of exactly these topics, which changes no record and no setting. */
export function plainFlow(
  name: string,
  [source, target]: ClusterPair,
  topics: readonly string[],
  more: Partial<MirrorConfig>,
): Flow {
  const shape = { kind: 'one-way', from: [source], to: [target] } as const;
  return {
    source,
    target,
    mirror: { ...MIRROR_DEFAULTS, name, shape, topics: [exactly(topics)], syncSettings: false, ...more },
  };
}

export function needsConfig({ route, source }: Inflow, why: string): KferryError {
  return refusal({
    code: 'MIRROR_NOT_CONFIGURED',
    message: `Mirror ${route.mirror} ${why} ${source.name}, and the config does not describe that mirror.`,
    remedy: 'Give the config that the mirror runs with, by --config FILE.',
  });
}

export const RETURN_MIRROR = 'kferry.failback';

/**
 * The flow of a failback, given each topic's name on the standby and at home. Schema ids that were rewritten on the
 * way out are rewritten on the way back.
 */
export function returnFlow({ config }: Choice, clusters: ClusterPair, returns: ReadonlyMap<string, string>): Flow {
  const [standby, first] = clusters;
  const out = flowsOf(config).filter(
    ({ source, target }) => source.name === first.name && target.name === standby.name,
  );
  const rewritten = (part: 'keys' | 'values') => {
    const isRewritten = (topic: string) =>
      out.some(
        ({ mirror }) => select(mirror, topic).kind === 'selected' && matchesAny(mirror.rewriteSchemaIds[part], topic),
      );
    return [exactly([...returns].filter(([, atHome]) => isRewritten(atHome)).map(([topic]) => topic))];
  };
  const rewriteSchemaIds = { keys: rewritten('keys'), values: rewritten('values') };
  return plainFlow(RETURN_MIRROR, clusters, [...returns.keys()], { returns, rewriteSchemaIds });
}
