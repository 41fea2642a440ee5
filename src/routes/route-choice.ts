// Which of a target's routes `pause`, `unpause` and `retire` are about.

import { type ConnectOptions, connect } from '../config/connect.ts';
import type { Flow } from '../config/flows.ts';
import { refusal } from '../model/errors.ts';
import { matchesAny, type Pattern } from '../model/patterns.ts';
import type { RoutePicker } from './changes.ts';
import { type FlowEntry, ownerOf } from './route.ts';

export interface RouteChoice extends ConnectOptions {
  /** Source topics. Without them the whole flow is meant, with the topics that it finds later. */
  topics?: readonly Pattern[];
  /** Topics to leave as they are. */
  exclude?: readonly Pattern[];
  /** Any mirror between the flow's clusters will do, whatever its name. */
  anyMirror?: boolean;
}

export function isWholeFlow({ topics, exclude = [] }: RouteChoice): boolean {
  return !topics && exclude.length === 0;
}

export function pickerFor(journals: readonly string[], { topics, exclude = [] }: RouteChoice): RoutePicker {
  const isMeant = (topic: string) => (!topics || matchesAny(topics, topic)) && !matchesAny(exclude, topic);
  return ({ route }) => journals.includes(ownerOf(route)) && isMeant(route.source.topic);
}

/** The source may be down, which is a common reason to pause, so it is asked for its id only as a last resort. */
export async function journalsOf(flow: Flow, known: readonly FlowEntry[], options: RouteChoice): Promise<string[]> {
  const { name, bootstrap, id } = flow.source;
  const named = known.filter(({ mirror }) => options.anyMirror || mirror === flow.mirror.name);
  let found = named.filter(({ source }) => (id ? source.clusterId === id : source.bootstrap === bootstrap));
  if (found.length === 0 && !id) found = named.filter(({ source }) => source.cluster === name);
  if (found.length === 0 && named.length > 0 && !id) {
    using cluster = await connect(flow.source, options);
    found = named.filter(({ source }) => source.clusterId === cluster.id);
  }
  if (found.length > 0) return found.map(({ journal }) => journal);
  const others = known.map(({ mirror, source }) => `${mirror} from ${source.cluster}`).join(', ');
  throw refusal({
    code: 'MIRROR_UNKNOWN',
    message: `No mirror ${options.anyMirror ? '' : `${flow.mirror.name} `}from ${name} has run into ${flow.target.name}.`,
    remedy: others ? `Those that have are: ${others}.` : 'Check --to.',
  });
}
