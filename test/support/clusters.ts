import type { SandboxCluster } from '../../src/sandbox/cluster.ts';
import type { ClusterOptions, SandboxOptions } from '../../src/sandbox/options.ts';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts';
import { Judge } from './judge.ts';
import { JudgeProcess } from './judge-process.ts';
import { FaultProxy } from './proxy.ts';

export interface ClusterSpec extends Omit<ClusterOptions, 'name'> {
  /** Adds a listener behind `proxy`, at `proxied`. The judge and replication still go direct. */
  proxy?: boolean;
}

export type TestCluster = SandboxCluster & {
  judge: Judge;
  proxy: FaultProxy;
  /** The bootstrap addresses through the proxy. */
  readonly proxied: string;
};

export type Clusters<Name extends string> = Record<Name, TestCluster> & { sandbox: Sandbox } & AsyncDisposable;

export type SharedOptions = Omit<SandboxOptions, 'clusters'>;

/** Starts a sandbox with the named clusters, and one judge for them all. */
export async function startClusters<Name extends string>(
  specs: Record<Name, ClusterSpec>,
  options: SharedOptions = {},
): Promise<Clusters<Name>> {
  await using stack = new AsyncDisposableStack();
  const proxies = new Map<string, FaultProxy>();
  const clusters = Object.entries<ClusterSpec>(specs).map(([name, { proxy: wanted, listeners = [], ...spec }]) => {
    const proxy = stack.adopt(new FaultProxy(), (each) => each.close());
    proxies.set(name, proxy);
    const proxied = { name: 'PROXIED', advertise: (port: number, id: number) => proxy.front(port, id) };
    return { name, ...spec, listeners: wanted ? [...listeners, proxied] : listeners };
  });
  const sandbox = stack.use(await startSandbox({ ...options, clusters }));
  const process = stack.use(await JudgeProcess.start(options));

  const named = sandbox.clusters.map((cluster) => {
    const judge = new Judge(process, { 'bootstrap.servers': cluster.bootstrap });
    Object.defineProperty(cluster, 'proxied', { get: () => cluster.bootstrapOf('PROXIED') });
    return [cluster.name, Object.assign(cluster, { judge, proxy: proxies.get(cluster.name) })];
  });
  const owned = stack.move();
  return { ...Object.fromEntries(named), sandbox, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
