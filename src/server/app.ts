import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { messageOf } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import type { Overview } from './api.ts';
import { isOurHost } from './hosts.ts';
import { PAGE_TYPES, pageFile } from './page-files.ts';

export interface Site {
  log: Log;
  /** The names by which it may be asked for, besides addresses and localhost. */
  hostNames: readonly string[];
  /** Whether it listens on more than loopback. */
  isExposed(): boolean;
  /** Why the process should be restarted, if it should. */
  sickness(): string | undefined;
  metrics(): Promise<{ text: string; type: string }>;
  overview(query: { search: string; sinceMs: number }): Promise<Overview>;
}

const SELF = ["'self'"];
const NONE = ["'none'"];
const WRONG_HOST = 'kferry is not served under this name. Use its address, or start it with --allow-host NAME.\n';

/** Everything here only reads. */
export function appFor(site: Site): Hono {
  const app = new Hono();
  const own = { scriptSrc: SELF, styleSrc: SELF, imgSrc: SELF, connectSrc: SELF };
  const none = { defaultSrc: NONE, baseUri: NONE, formAction: NONE, frameAncestors: NONE };
  const contentSecurityPolicy = { ...none, ...own, requireTrustedTypesFor: ["'script'"] };
  app.use(secureHeaders({ contentSecurityPolicy, strictTransportSecurity: false, xFrameOptions: 'DENY' }));
  app.use(async (c, next) => {
    c.header('Cache-Control', 'no-store');
    if (c.req.method !== 'GET' && c.req.method !== 'HEAD') return c.text('Read-only.\n', 405, { Allow: 'GET, HEAD' });
    // Probes and scrapers come by names that only their own network knows.
    const isForMachines = c.req.path === '/healthz' || (c.req.path === '/metrics' && site.isExposed());
    return isForMachines || isOurHost(c.req.header('host'), site.hostNames) ? next() : c.text(WRONG_HOST, 403);
  });

  app.get('/healthz', (c) => {
    const sickness = site.sickness();
    return c.text(`${sickness ?? 'ok'}\n`, sickness ? 503 : 200);
  });
  app.get('/metrics', async (c) => {
    const { text, type } = await site.metrics();
    return c.body(text, 200, { 'Content-Type': type });
  });
  app.get('/api/overview', async (c) => {
    const { search = '', since } = c.req.query();
    return c.json(await site.overview({ search, sinceMs: Number(since) || 0 }));
  });
  for (const [name, type] of PAGE_TYPES) {
    const path = name === 'index.html' ? '/' : `/${name}`;
    app.get(path, async (c) => c.body(await pageFile(name), 200, { 'Content-Type': type }));
  }
  return app.onError((error, c) => {
    if (error.name !== 'AbortError')
      site.log.error(`Cannot answer ${c.req.path}: ${messageOf(error)}`, { code: 'BUG' });
    return c.text('kferry could not answer. Its log says why.\n', 500);
  });
}
