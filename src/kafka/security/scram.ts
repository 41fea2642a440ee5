import { createHmac, hash, pbkdf2, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import type { Conversation } from './sasl.ts';
import type { PasswordLogin } from './settings.ts';

/** Kafka stores 4,096 to 16,384. Fewer would make our proof cheap to crack, and far more would stall us. */
const ROUNDS = { least: 4096, most: 1_000_000 };

/** RFC 5802. The client library's version cannot send delegation tokens, and escapes only a name's first comma. */
export async function logInWithScram(login: PasswordLogin, { exchange, refusal }: Conversation): Promise<void> {
  const [digest, keyBytes] = login.mechanism === 'SCRAM-SHA-256' ? ['sha256', 32] : ['sha512', 64];
  const hmac = (key: Buffer, text: string) => createHmac(digest, key).update(text).digest();
  const impostor = (why: string) => refusal(why, 'Check that this address leads to the broker that you mean.');

  const name = login.username.replaceAll('=', '=3D').replaceAll(',', '=2C');
  const nonce = randomBytes(24).toString('base64url');
  const first = `n=${name},r=${nonce}${login.delegationToken ? ',tokenauth=true' : ''}`;
  const challenge = String(await exchange(`n,,${first}`));
  const [, nonces = '', salt = '', rounds] = /(?:^|,)r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  if (!nonces.startsWith(nonce)) throw impostor("the broker's challenge does not answer ours");
  if (Number(rounds) < ROUNDS.least || Number(rounds) > ROUNDS.most) {
    throw impostor(`the broker asks for ${rounds} iterations, which Kafka never does`);
  }

  // Like Kafka's ScramFormatter, this takes the password's UTF-8 bytes without SASLprep.
  const salted = await promisify(pbkdf2)(login.password, Buffer.from(salt, 'base64'), Number(rounds), keyBytes, digest);
  const last = `c=${btoa('n,,')},r=${nonces}`;
  const transcript = `${first},${challenge},${last}`;
  const clientKey = hmac(salted, 'Client Key');
  const signature = hmac(hash(digest, clientKey, 'buffer'), transcript);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ signature.readUInt8(at)));
  const [verdict] = String(await exchange(`${last},p=${proof.toString('base64')}`)).split(',');
  if (verdict !== `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`) {
    throw impostor('the broker did not prove that it knows the password');
  }
}
