import type { ClusterConfig } from '../config/config.ts';
import { type ConnectOptions, connect } from '../config/connect.ts';
import { type Flow, sameCluster } from '../config/flows.ts';
import type { Runtime } from '../kafka/channel.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { journalName } from './stored.ts';

export interface OpenOptions extends Omit<ConnectOptions, 'runtime'> {
  /** The simulator's clock, randomness and network for each cluster. */
  runtimeFor?: (cluster: ClusterConfig) => Runtime;
}

/** A flow with both of its clusters connected. Each flow has connections of its own, so a slow one delays no other. */
export interface OpenFlow extends Disposable {
  source: Cluster;
  target: Cluster;
  journal: string;
}

export async function openFlow(flow: Flow, { runtimeFor, signal, ...options }: OpenOptions): Promise<OpenFlow> {
  const failure = new AbortController();
  const either = signal ? AbortSignal.any([signal, failure.signal]) : failure.signal;
  using opened = new DisposableStack();
  const open = (cluster: ClusterConfig) =>
    connect(cluster, { ...options, signal: either, runtime: runtimeFor?.(cluster) }).then(
      (connected) => opened.use(connected),
      (error: unknown) => failure.abort(error),
    );
  const [source, target] = await Promise.all([open(flow.source), open(flow.target)]);
  if (!source || !target) throw failure.signal.reason;
  if (source.id === target.id) throw sameCluster(flow.source, flow.target);
  const both = opened.move();
  return { source, target, journal: journalName(flow.mirror.name, source.id), [Symbol.dispose]: () => both.dispose() };
}

/** The flags that pick a flow for another command. Names are legal in a shell as they are. */
export function selectorOf({ mirror, source, target }: Flow): string {
  return `--from ${source.name} --to ${target.name} --name ${mirror.name}`;
}
