import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { getRequestListener } from '@hono/node-server';
import { flowsOf } from '../config/flows.ts';
import type { FlowProgress } from '../mirror/progress.ts';
import { formatAddress } from '../kafka/address.ts';
import { onAbort } from '../model/abort.ts';
import { systemClock } from '../model/clock.ts';
import { KferryError, messageOf } from '../model/errors.ts';
import { silentLog } from '../model/log.ts';
import { appFor, type Site } from './app.ts';
import { isLoopback } from './hosts.ts';
import { Lookout, type LookoutOptions } from './lookout.ts';
import { renderMetrics } from './metrics/render.ts';
import { scrapeClusters, scrapeWorker } from './metrics/scrape.ts';
import { WorkerMeter } from './metrics/worker-meter.ts';
import { overviewOf } from './overview.ts';

const DEFAULT_PORT = 9464;

export interface ServeOptions extends LookoutOptions {
  /** The default is 127.0.0.1. */
  host?: string;
  /** The default is 9464, and 0 takes any that is free. */
  port?: number;
  /** Further names under which the page may be asked for. */
  allowHosts?: readonly string[];
  signal?: AbortSignal;
}

export interface Served extends AsyncDisposable {
  /** Of the page, with the port that was taken. */
  url: string;
  /** Resolves once the signal has aborted, or it is disposed of, and the port is free. */
  closed: Promise<void>;
}

/** Serves the page, `/healthz` and `/metrics` from what the clusters say. It resolves as soon as it listens. */
export function serveDashboard(options: ServeOptions): Promise<Served> {
  return serve(options, (lookout) => ({
    sickness: () => undefined,
    metrics: async () => renderMetrics(await scrapeClusters(lookout, options.config)),
  }));
}

/** The same beside a running mirror, whose metrics are what it passes to `onProgress`. */
export async function serveWorker(options: ServeOptions): Promise<Served & { observe(flows: FlowProgress[]): void }> {
  const meter = new WorkerMeter(systemClock);
  const flows = options.flows ?? flowsOf(options.config);
  const served = await serve(options, (lookout) => ({
    sickness: () => meter.sickness(),
    metrics: async () => renderMetrics(await scrapeWorker(lookout, meter, flows)),
  }));
  return { ...served, observe: (progress) => meter.observe(progress) };
}

async function serve(options: ServeOptions, own: (lookout: Lookout) => Pick<Site, 'sickness' | 'metrics'>) {
  const { config, host = '127.0.0.1', port = DEFAULT_PORT, allowHosts = [], log = silentLog, signal } = options;
  const lookout = new Lookout(options);
  const app = appFor({
    ...own(lookout),
    log,
    hostNames: [host, hostname(), ...allowHosts],
    isExposed: () => !isLoopback(bound.address),
    overview: (query) => overviewOf(lookout, config, query),
  });
  // Left to itself the adapter replaces the global Request and Response, which a schema sync in this process uses.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  const bound = await listen(server, host, port);
  server.on('error', (error) => log.warn(`Trouble serving HTTP: ${messageOf(error)}`));

  const closed = new Promise<void>((resolve) => server.once('close', resolve));
  const close = () => {
    lookout[Symbol.dispose]();
    server.close().closeAllConnections();
  };
  void closed.then(onAbort(signal, close));
  const isEverywhere = bound.address === '0.0.0.0' || bound.address === '::';
  const url = `http://${formatAddress({ host: isEverywhere ? 'localhost' : host, port: bound.port })}/`;
  return { url, closed, [Symbol.asyncDispose]: () => (close(), closed) };
}

const REMEDIES = new Map([
  ['EADDRINUSE', ['the port is taken', 'Stop what uses it, or give --listen another port.']],
  ['EACCES', ['this user may not use the port', 'Give --listen a port above 1023.']],
]);

async function listen(server: Server, host: string, port: number): Promise<AddressInfo> {
  try {
    await once(server.listen(port, host), 'listening');
    return server.address() as AddressInfo;
  } catch (cause) {
    const known = REMEDIES.get((cause as NodeJS.ErrnoException).code ?? '') ?? [];
    const [why = messageOf(cause), remedy = 'Give --listen an address of this machine, or 0.0.0.0 for all.'] = known;
    const message = `Cannot listen on ${formatAddress({ host, port })}: ${why}.`;
    throw new KferryError({ code: 'CANNOT_LISTEN', message, remedy, cause });
  }
}
