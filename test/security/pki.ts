import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { escapeValue } from 'properties-file/escape';
import { run } from './programs.ts';

interface Issue {
  /** The issuer's name; none for a root. */
  by?: string;
  authority?: boolean;
  commonName?: string;
  hosts?: string;
  rsa?: boolean;
  expired?: boolean;
}

/** A scratch folder of certificates made by OpenSSL, and of the files that refer to them. */
export class Pki implements Disposable {
  readonly folder = mkdtempSync(join(tmpdir(), 'kferry-pki-'));
  #files = 0;

  path(name: string): string {
    return join(this.folder, name);
  }

  read(name: string): string {
    return readFileSync(this.path(name), 'utf8');
  }

  write(name: string, content: string | Buffer): string {
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Writes a client.properties. Undefined leaves a key out. */
  properties(keys: Record<string, string | undefined>, name = `client-${++this.#files}.properties`): string {
    const set = Object.entries(keys).filter(([, value]) => value !== undefined);
    return this.write(name, set.map(([key, value]) => `${key}=${escapeValue(value!)}\n`).join(''));
  }

  /** Makes NAME.key, NAME.crt, and NAME.pem with both and any intermediate authority. */
  async issue(name: string, { by, authority = !by, commonName = name, hosts, rsa, expired }: Issue = {}) {
    const extensions = [`basicConstraints=critical,CA:${authority}`, hosts ? `subjectAltName=${hosts}` : ''];
    this.write(`${name}.ext`, extensions.join('\n'));
    const key = rsa ? 'rsa:2048' : 'ec -pkeyopt ec_paramgen_curve:P-256';
    await this.run(`openssl req -newkey ${key} -nodes -keyout ${name}.key -subj /CN=${commonName} -out ${name}.csr`);
    const signer = by ? `-CA ${by}.crt -CAkey ${by}.key -set_serial ${++this.#files}` : `-signkey ${name}.key`;
    const days = expired ? -1 : 2;
    await this.run(`openssl x509 -req -in ${name}.csr ${signer} -days ${days} -extfile ${name}.ext -out ${name}.crt`);
    const chain = by && by !== 'ca' ? this.read(`${by}.crt`) : '';
    this.write(`${name}.pem`, this.read(`${name}.key`) + this.read(`${name}.crt`) + chain);
  }

  run(line: string): Promise<void> {
    return run(this.folder, line);
  }

  [Symbol.dispose](): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** With the authority `ca`, and `broker` for localhost. */
export async function startPki(): Promise<Pki> {
  const pki = new Pki();
  await pki.issue('ca');
  await pki.issue('broker', { by: 'ca', hosts: 'DNS:localhost' });
  return pki;
}
