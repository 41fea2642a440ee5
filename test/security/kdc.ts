import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Ports } from '../../src/sandbox/ports.ts';
import { Running } from '../support/command.ts';
import type { Pki } from './pki.ts';
import { findProgram, missingPrograms, run } from './programs.ts';

export const REALM = 'KFERRY.TEST';

/** Where .ci/install-kerberos builds the `kerberos` package. */
export const addonFolder = join(homedir(), '.cache/kferry/kerberos');

export function missingForKerberos(): string[] {
  const built = existsSync(join(addonFolder, 'node_modules/kerberos/build/Release/kerberos.node'));
  return [
    ...missingPrograms('krb5kdc', 'kdb5_util', 'kadmin.local', 'kinit'),
    ...(built ? [] : ['the kerberos addon']),
  ];
}

/** MIT's KDC on loopback, with `kafka/localhost` in kafka.keytab and each user in USER.keytab. */
export async function startKdc(pki: Pki, users: string[]) {
  const ports = new Ports();
  const address = `127.0.0.1:${await ports.take()}`;
  const realm = (...lines: string[]) => ['[realms]', `${REALM} = {`, ...lines, '}'];
  const defaults = ['dns_lookup_kdc', 'dns_lookup_realm', 'dns_canonicalize_hostname', 'rdns'].map(
    (k) => `${k} = false`,
  );
  const client = ['[libdefaults]', `default_realm = ${REALM}`, 'qualify_shortname = ""', ...defaults];
  const server = realm(
    `kdc_listen = ${address}`,
    `kdc_tcp_listen = ${address}`,
    `database_name = ${pki.path('principals')}`,
    `key_stash_file = ${pki.path('stash')}`,
  );
  const env = {
    KRB5_CONFIG: pki.write('krb5.conf', [...client, ...realm(`kdc = ${address}`), ''].join('\n')),
    KRB5_KDC_PROFILE: pki.write('kdc.conf', [...server, '[logging]', 'kdc = STDERR', ''].join('\n')),
  };
  await run(pki.folder, 'kdb5_util create -s -P master-key', env);
  for (const principal of ['kafka/localhost', ...users]) {
    await run(pki.folder, `kadmin.local addprinc -randkey +requires_preauth ${principal}`, env);
    await run(pki.folder, `kadmin.local ktadd -k ${principal.split('/')[0]}.keytab ${principal}`, env);
  }
  const kdc = new Running(findProgram('krb5kdc')!, ['-n'], { env });
  await kdc.waitFor('commencing operation');
  return {
    /** For a kferry that logs in with Kerberos. */
    env: { KRB5_CONFIG: env.KRB5_CONFIG, NODE_PATH: join(addonFolder, 'node_modules') },
    kinit: (user: string, cache: string) => run(pki.folder, `kinit -k -t ${user}.keytab -c ${cache} ${user}`, env),
    async [Symbol.asyncDispose]() {
      await kdc.kill();
      ports[Symbol.dispose]();
    },
  };
}
