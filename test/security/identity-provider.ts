import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Pki } from './pki.ts';

/** An OAuth token endpoint over HTTPS on loopback, whose signed tokens a broker can check against `jwks`. */
export async function startIdentityProvider(pki: Pki, secretOf: (client: string) => string) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
  const issued: string[] = [];
  const mint = (sub: string, seconds: number) => {
    const iat = Math.floor(Date.now() / 1000);
    const claims = { sub, iss: 'kferry-tests', aud: 'kafka', iat, exp: iat + seconds, jti: String(issued.length) };
    const body = `${encode({ alg: 'ES256', kid: 'one' })}.${encode(claims)}`;
    const signature = sign('sha256', Buffer.from(body), { key: privateKey, dsaEncoding: 'ieee-p1363' });
    issued.push(`${body}.${signature.toString('base64url')}`);
    return issued.at(-1)!;
  };
  const state = { down: false, forms: [] as string[] };
  const server = createServer(
    { key: pki.read('broker.key'), cert: pki.read('broker.crt') },
    async (request, response) => {
      state.forms.push(await text(request));
      const login = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
      const client = login.split(':')[0]!;
      if (state.down) response.writeHead(503).end();
      else if (login === `${client}:${secretOf(client)}`) {
        response.end(JSON.stringify({ access_token: mint(client, 600), expires_in: 600 }));
      } else response.writeHead(401).end(JSON.stringify({ error: 'invalid_client', error_description: login }));
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(state, {
    url: `https://localhost:${(server.address() as AddressInfo).port}/token`,
    jwks: JSON.stringify({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'one', alg: 'ES256', use: 'sig' }] }),
    issued,
    mint,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  });
}
