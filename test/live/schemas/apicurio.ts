import { delimiter, join } from 'node:path';
import { cached } from '../../../src/sandbox/cache.ts';
import { mavenJars } from '../../../src/sandbox/jars.ts';
import { compileJar, jdkTool, QUICK_START_FLAGS, runTool } from '../../../src/sandbox/java.ts';
import { Ports } from '../../../src/sandbox/ports.ts';
import { Running } from '../../support/command.ts';
import { eventually } from '../../support/index.ts';

const VERSION = '3.3.3';
const SERDE = 'io.apicurio:apicurio-registry-serdes-avro-serde:2.6.13.Final';
const UNPACK = 'org.apache.maven.plugins:maven-dependency-plugin:3.11.0:unpack';

/** A real Apicurio registry, in memory. */
export async function startApicurio() {
  const artifact = `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
  const folder = await cached({ name: 'apicurio', key: [artifact] }, async (draft) => {
    const markers = `-DmarkersDirectory=${join(draft, 'markers')}`;
    await new Running('mvn', ['-B', '-q', UNPACK, `-Dartifact=${artifact}`, `-DoutputDirectory=${draft}`, markers], {
      cwd: draft,
    }).result.then(({ code, stdout }) => code === 0 || Promise.reject(new Error(stdout)));
  });
  const ports = new Ports();
  const port = await ports.take();
  const flags = [
    ...QUICK_START_FLAGS,
    '-Dquarkus.http.host=127.0.0.1',
    `-Dquarkus.http.port=${port}`,
    '-Dquarkus.management.host=127.0.0.1',
    `-Dquarkus.management.port=${await ports.take()}`,
    '-Dquarkus.log.level=WARN',
  ];
  const process = new Running(jdkTool('java'), [...flags, '-jar', join(folder, 'quarkus-run.jar')]);
  const base = `http://127.0.0.1:${port}`;
  const url = `${base}/apis/ccompat/v7`;
  await eventually(async () => (await fetch(`${url}/subjects`)).ok, { timeoutMs: 150_000, everyMs: 200 });
  return {
    url,
    async decode(values: Uint8Array[]) {
      const jars = await mavenJars('apicurio-serdes', [SERDE]);
      const jar = await compileJar('decode', [join(import.meta.dirname, 'Decode.java')], jars);
      const hex = values.map((value) => Buffer.from(value).toString('hex'));
      const printed = await runTool(jdkTool('java'), [
        ...QUICK_START_FLAGS,
        '-cp',
        [jar, ...jars].join(delimiter),
        'Decode',
        base,
        ...hex,
      ]);
      return printed
        .split('\n')
        .filter((line) => line.startsWith('{'))
        .map((line) => JSON.parse(line));
    },
    async [Symbol.asyncDispose]() {
      await process.kill();
      ports[Symbol.dispose]();
    },
  };
}
