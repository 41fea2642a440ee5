/// <reference types="node" />
import { describe, expect, test } from 'vitest';
import { startIdentityProvider } from '../../../test/security/identity-provider.ts';
import { KEY, type MockRequest, manualClock, mockBroker, saslAnswer } from '../../../test/security/mock-broker.ts';
import { startPki } from '../../../test/security/pki.ts';
import { available, missingPrograms } from '../../../test/security/programs.ts';
import { eventually } from '../../../test/support/eventually.ts';
import type { Api } from '../api.ts';
import { Cluster } from '../cluster.ts';
import { dialer } from '../dial.ts';
import { Reader } from '../library.ts';
import { usableMs } from './sasl.ts';
import type { Login } from './settings.ts';

const never = new AbortController().signal;
const plain: Login = { mechanism: 'PLAIN', username: 'ana', password: 'hunter2', delegationToken: false };
const poll: Api<null, object> = { name: 'Poll', key: KEY.fetch, versions: [13], encode: () => [], decode: () => ({}) };
const said = ({ body }: MockRequest) => String(Reader.from(body).readBytes());

async function clusterWithSessionsOf(lifetimeMs: number) {
  const polls: MockRequest[] = [];
  const logins: MockRequest[] = [];
  const broker = await mockBroker({
    onRequest(request) {
      (request.key === KEY.fetch ? polls : logins).push(request);
      if (request.key === KEY.saslAuthenticate) request.reply(saslAnswer({ lifetimeMs }));
    },
  });
  const clock = manualClock();
  const cluster = await Cluster.open('mock', [broker.address], {
    clock,
    random: () => 0,
    dial: dialer({ login: plain }, clock),
  });
  return { ...broker, cluster, clock, polls, logins };
}

test('a session is renewed beside a slow request, which still gets its answer', async () => {
  using mock = await clusterWithSessionsOf(600_000);
  const send = () => mock.cluster.send(1, poll, null, { timeoutMs: 590_000 });
  const slow = send();
  await eventually(() => mock.polls.length === 1, { everyMs: 2 });
  mock.clock.advance(480_000);
  const next = send();
  await eventually(() => mock.polls.length === 2, { everyMs: 2 });
  expect(mock.polls[1]!.socket === mock.polls[0]!.socket).toBe(false);
  for (const [index, answer] of [
    [1, next],
    [0, slow],
  ] as const) {
    mock.polls[index]!.reply(Buffer.alloc(0));
    await expect(answer).resolves.toEqual({});
  }
  await eventually(() => mock.polls[0]!.socket.destroyed, { everyMs: 2 });
});

test('a session longer than any timer is renewed once, when its time has come', async () => {
  const dayMs = 86_400_000;
  using mock = await clusterWithSessionsOf(100 * dayMs);
  const loginsAfter = async (days: number) => {
    mock.clock.advance(days * dayMs);
    for (let count = 0; count < 3; count++) await mock.cluster.metadata([]);
    return mock.logins.length;
  };
  expect([await loginsAfter(0), await loginsAfter(79), await loginsAfter(2)]).toEqual([1, 1, 2]);
});

test('a short session leaves room for requests that wait behind a long poll', () => {
  expect([2000, 60_000, 100_000, 3_600_000].map(usableMs)).toEqual([1000, 30_000, 70_000, 2_880_000]);
});

test("a broker's error that quotes the password is shown without it", async () => {
  using broker = await mockBroker({
    onRequest: (r) => r.reply(saslAnswer({ error: 58, message: 'No user ana/hunter2' })),
  });
  await expect(dialer({ login: plain })(broker.address, never)).rejects.toThrow(/as ana with PLAIN: No user ana\/…\.$/);
});

describe('SCRAM', () => {
  const scram: Login = { ...plain, mechanism: 'SCRAM-SHA-256', username: 'a,b=c,d', delegationToken: true };

  test.each([
    ['ignores our nonce', () => 'r=theirs,s=c2FsdA==,i=4096', 'does not answer ours', 1],
    ['asks for a weak hash', (nonce: string) => `r=${nonce}x,s=c2FsdA==,i=1`, '1 iterations', 1],
    ['asks for an endless hash', (nonce: string) => `r=${nonce}x,s=c2FsdA==,i=2000000000`, 'iterations', 1],
    ['does not know the password', (nonce: string) => `r=${nonce}x,s=c2FsdA==,i=4096`, 'did not prove', 2],
  ])('refuses a broker that %s', async (_, challenge, why, messages) => {
    const heard: string[] = [];
    using broker = await mockBroker({
      onRequest(request) {
        heard.push(said(request));
        request.reply(
          saslAnswer({ bytes: heard.length === 1 ? challenge(/r=([^,]+)/.exec(heard[0]!)![1]!) : 'v=AAAA' }),
        );
      },
    });
    await expect(dialer({ login: scram })(broker.address, never)).rejects.toThrow(why);
    expect(heard).toHaveLength(messages);
    expect(heard[0]).toMatch(/^n,,n=a=2Cb=3Dc=2Cd,r=[\w-]+,tokenauth=true$/);
  });
});

test.skipIf(!available('The OAuth tests', missingPrograms('openssl')))(
  'connections share a token, which is renewed at half time or when refused, and outlives its endpoint',
  async () => {
    using pki = await startPki();
    using provider = await startIdentityProvider(pki, () => 's3cret');
    const heard: string[] = [];
    let objection = '';
    using broker = await mockBroker({
      onRequest(request) {
        heard.push(said(request));
        request.reply(saslAnswer({ bytes: objection }));
      },
    });
    const tls = { trust: { path: pki.path('ca.crt') }, checkHostName: true, protocols: ['TLSv1.3'] } as const;
    const client = { clientId: 'ana', clientSecret: 's3cret', scope: 'a b', urlEncodeLogin: false };
    const token = { kind: 'endpoint', url: provider.url, tls, ...client } as const;
    const clock = manualClock();
    const dial = (changes = {}) => {
      const login: Login = { mechanism: 'OAUTHBEARER', token: { ...token, ...changes }, extensions: [['poolId', 'p']] };
      return dialer({ login }, clock)(broker.address, never);
    };

    await Promise.all([dial(), dial(), dial()]);
    expect(provider.forms).toEqual(['grant_type=client_credentials&scope=a+b']);
    expect(new Set(heard)).toEqual(new Set([`n,,\x01auth=Bearer ${provider.issued[0]}\x01poolId=p\x01\x01`]));

    clock.advance(2000);
    objection = '{"status":"invalid_token"}';
    await expect(dial()).rejects.toThrow('the broker refused the token (invalid_token)');
    objection = '';
    await dial();
    clock.advance(301_000);
    await dial();
    expect(provider.issued).toHaveLength(3);

    provider.down = true;
    clock.advance(301_000);
    await dial();
    expect(heard.at(-1)).toContain(provider.issued[2]);
    clock.advance(301_000);
    await expect(dial()).rejects.toMatchObject({ code: 'NO_TOKEN', sent: false });

    provider.down = false;
    await expect(dial({ clientSecret: 'wrong' })).rejects.toThrow(
      /gave client ana no token \(HTTP 401, invalid_client\)\.$/,
    );
    await expect(dial({ tls: { ...tls, trust: undefined } })).rejects.toThrow('certificate');
  },
);
