/// <reference types="node" />
import { copyFileSync, mkdirSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/config/connect.ts';
import { jdkTool } from '../../src/sandbox/java.ts';
import { documentedRights, grantsIn, MIRRORED } from '../security/documented-rights.ts';
import { available, missingPrograms } from '../security/programs.ts';
import { type Keys, kerberosJaas, passwordLogin, passwordOf, startAuthorities } from '../security/secured.ts';
import type { TestCluster } from '../support/clusters.ts';
import { bootClusters, eventually, freshName, hasSamples, kferry, samplePath, startKferry } from '../support/index.ts';

if (available('The tests of secured clusters', missingPrograms('openssl'))) await securedSuite();
else test.skip('secured clusters', () => {});

async function securedSuite() {
  const world = await startAuthorities(['reader', 'writer', 'mover']);
  afterAll(world.stop);
  const { pki, provider, ways, env } = world;
  type Way = keyof typeof ways;
  const { a, b } = await bootClusters(
    { a: { ...world.broker, brokers: 2 }, b: world.broker },
    { jvmFlags: world.jvmFlags },
  );

  const keysOf = (way: Way, user: string): Keys => ways[way][1](user);
  const scram = (user: string, password?: string) => ({
    ...keysOf('PLAIN', user),
    ...passwordLogin('SCRAM-SHA-512', user, password),
  });
  const reach = (cluster: TestCluster, listener: string, keys?: Keys) =>
    connect({ name: cluster.name, bootstrap: cluster.bootstrapOf(listener), properties: keys && pki.properties(keys) });
  const one = (way: Way, keys: Keys) => [
    '--bootstrap-server',
    a.bootstrapOf(ways[way][0]),
    '--command-config',
    pki.properties(keys),
  ];
  const pair = (listener: string, source: string, target: string) => {
    const from = ['--from', a.bootstrapOf(listener), '--from-config', source];
    return [...from, '--to', b.bootstrapOf(listener), '--to-config', target];
  };
  const addUser = async (cluster: TestCluster, user: string, password = passwordOf(user)) => {
    for (const mechanism of ['SCRAM-SHA-256', 'SCRAM-SHA-512'])
      await cluster.judge.setScramUser(user, password, mechanism);
    for (const broker of cluster.brokers) {
      const access = {
        name: user,
        bootstrap: broker.addressOf('SASL_SSL'),
        properties: pki.properties(scram(user, password)),
      };
      await eventually(async () => (await connect(access)).close());
    }
  };
  const expectNoSecret = (text: string) =>
    expect(world.secrets().filter((secret) => text.includes(secret))).toEqual([]);
  const run = async (args: string[], code = 0, options = {}) => {
    const result = await kferry([...args, '--verbose'], { env, ...options });
    expect(result.code, result.stdout + result.stderr).toBe(code);
    expectNoSecret(result.stdout + result.stderr);
    return result;
  };
  const expectCopied = async (topic: string) =>
    expect(await b.judge.digest(topic)).toEqual(await a.judge.digest(topic));
  const sourceTopic = async (stem = `${MIRRORED.topics}t`) => {
    const topic = freshName(stem);
    await a.judge.createTopic(topic, { partitions: 2 });
    await a.judge.produceNumbered(topic, 2000, { codec: 'lz4', valueBytes: 500 });
    return topic;
  };

  await a.judge.createAcls([
    ...documentedRights('To mirror from a cluster', 'reader'),
    ...documentedRights('To move partitions', 'mover'),
  ]);
  await b.judge.createAcls(documentedRights('To mirror to a cluster', 'writer'));
  await Promise.all([addUser(a, 'reader'), addUser(a, 'mover'), addUser(b, 'writer')]);
  const usable = (Object.keys(ways) as Way[]).filter((way) => way !== 'GSSAPI' || world.hasKerberos);

  describe.concurrent('with exactly the documented rights', () => {
    test.for(usable)('topics and groups are mirrored through %s, as another user on each side', async (way) => {
      const [topic, group] = [await sourceTopic(), freshName(`${MIRRORED.groups}g`)];
      await a.judge.commitOffsets(group, [{ topic, partition: 0, offset: 700 }]);
      const clusters = pair(ways[way][0], pki.properties(keysOf(way, 'reader')), pki.properties(keysOf(way, 'writer')));
      const { stderr } = await run(['mirror', ...clusters, '--topics', topic, '--groups', group, '--until-caught-up']);
      expect(stderr).not.toMatch(/AUTHORIZATION|Grant/);
      await expectCopied(topic);
      expect(await b.judge.groupOffsets(group)).toMatchObject([{ topic, partition: 0, offset: 700 }]);
    });

    // A cluster takes one run at a time.
    test('partitions are rebalanced through each mechanism', async () => {
      for (const way of usable) {
        const topic = freshName('heap');
        await a.judge.createTopic(topic, { assignment: [[1], [1]] });
        await a.judge.produceNumbered(topic, 100);
        const { stderr } = await run([
          'balance',
          ...one(way, keysOf(way, 'mover')),
          '--topics',
          topic,
          '--by',
          'replicas',
          '--yes',
        ]);
        expect(stderr).not.toMatch(/AUTHORIZATION|Grant/);
        expect(
          (await a.judge.assignment(topic)).flat().toSorted((x, y) => x - y),
          way,
        ).toEqual([1, 2]);
      }
    });

    test('a mirror outlives its sessions, an expired token and a changed password, and follows the topic', async () => {
      const topic = await sourceTopic();
      const token = pki.write('token', provider.mint('reader', 600));
      const certificate = (user: string) => ({ ...keysOf('PEM', user), 'security.protocol': 'SASL_SSL' });
      const source = {
        ...certificate('reader'),
        'sasl.mechanism': 'OAUTHBEARER',
        'sasl.oauthbearer.token.endpoint.url': `file:${token}`,
      };
      const targetWith = (password: string) =>
        pki.properties({ ...certificate('writer'), ...scram('rotor', password) }, 'rotor');
      await b.judge.createAcls(documentedRights('To mirror to a cluster', 'rotor'));
      await addUser(b, 'rotor', 'first-Pw93');
      await using mirror = startKferry([
        'mirror',
        ...pair('BRIEF', pki.properties(source), targetWith('first-Pw93')),
        '--topics',
        topic,
      ]);
      await eventually(() => expectCopied(topic), { everyMs: 300 });
      await using producer = await a.judge.startProducer(topic, { first: 2000, perSecond: 40 });

      pki.write('token', provider.mint('reader', -100));
      await mirror.waitFor('the token expired');
      pki.write('token', provider.mint('reader', 600));
      await addUser(b, 'rotor', 'second-Pw57');
      await mirror.waitFor('as rotor with SCRAM-SHA-512');
      targetWith('second-Pw57');

      await a.judge.growTopic(topic, 3);
      await a.judge.alterTopicConfigs(topic, { 'retention.ms': 123_456_789 });
      await producer.stop();
      await eventually(() => expectCopied(topic), { everyMs: 300 });
      await eventually(async () => (await b.judge.topicConfigs(topic))['retention.ms'] === '123456789');
      const { code, stderr } = await mirror.stop();
      expect(code, stderr).toBe(0);
      expectNoSecret(stderr);
      expect(stderr).not.toMatch(/Pw93|Pw57/);
    });

    test.skipIf(!world.hasKerberos)('a ticket from kinit serves in place of a keytab', async () => {
      await world.kdc!.kinit('mover', pki.path('tickets'));
      const jaas = `Krb5LoginModule required useTicketCache=true ticketCache="${pki.path('tickets')}";`;
      await run(['snapshot', ...one('GSSAPI', { ...keysOf('GSSAPI', 'mover'), 'sasl.jaas.config': jaas })]);
    });

    test('doctor finds no right missing', async () => {
      const [topic, group] = [await sourceTopic(), freshName(`${MIRRORED.groups}g`)];
      await a.judge.commitOffsets(group, [{ topic, partition: 0, offset: 1 }]);
      const clusters = pair('SASL_SSL', pki.properties(scram('reader')), pki.properties(scram('writer')));
      const mirror = await run(['doctor', ...clusters, '--topics', topic, '--groups', group]);
      const moves = await run(['doctor', ...one('PLAIN', scram('mover'))]);
      expect(mirror.stdout).toContain('takes 1 topic and 1 group');
      expect((mirror.stdout + moves.stdout).match(/Every right|Missing.*/g)).toEqual(Array(3).fill('Every right'));
    });
  });

  describe.concurrent('without rights', () => {
    test('the grants that doctor prints are enough to mirror', async () => {
      const [topic, group] = [await sourceTopic('own'), freshName('own')];
      await a.judge.commitOffsets(group, [{ topic, partition: 0, offset: 5 }]);
      await Promise.all([addUser(a, 'learner'), addUser(b, 'learner')]);
      const describing = { principal: 'User:learner', operation: 'DESCRIBE' };
      await a.judge.createAcls([
        { ...describing, resource: 'TOPIC', name: topic },
        { ...describing, resource: 'GROUP', name: group },
      ]);
      const file = pki.properties(scram('learner'));
      const flags = [...pair('SASL_SSL', file, file), '--topics', topic, '--groups', group];

      const { clusters } = JSON.parse((await run(['doctor', ...flags, '-o', 'json'], 3)).stdout);
      for (const [index, cluster] of [a, b].entries()) {
        const fixes = clusters[index].findings.flatMap((each: any) => (each.check === 'rights' ? each.fix : []));
        await cluster.judge.createAcls(grantsIn(fixes.join('\n'), 'nobody'));
      }
      await eventually(() => run(['doctor', ...flags]));
      await run(['mirror', ...flags, '--until-caught-up']);
      await expectCopied(topic);
      expect(await b.judge.groupOffsets(group)).toMatchObject([{ offset: 5 }]);
    });

    test('a mirror that may not write names the grant that mends it', async () => {
      const topic = await sourceTopic();
      const rights = documentedRights('To mirror to a cluster', 'mute');
      await b.judge.createAcls(
        rights.filter(({ name, operation }) => name !== MIRRORED.topics || operation !== 'WRITE'),
      );
      await addUser(b, 'mute');
      const mirror = [
        'mirror',
        ...pair('SASL_SSL', pki.properties(scram('reader')), pki.properties(scram('mute'))),
        '--topics',
        topic,
      ];
      const { stdout, stderr } = await run([...mirror, '--until-caught-up'], 1);
      const grant = {
        principal: 'User:mute',
        resource: 'TOPIC',
        name: topic,
        prefixed: false,
        operation: 'WRITE',
      } as const;
      expect(grantsIn(stdout + stderr, 'mute'), stdout + stderr).toContainEqual(grant);
      await b.judge.createAcls([grant]);
      await eventually(() => run([...mirror, '--until-caught-up']));
      await expectCopied(topic);
    });

    test('a command that may not look at the cluster names the grant', async () => {
      const { stderr } = await run(['balance', ...one('PLAIN', scram('reader')), '--dry-run'], 1);
      expect(stderr).toMatch(/kafka-acls --add .* --operation Describe --cluster/);
    });
  });

  describe.concurrent('a failure names its cause', () => {
    const pem = keysOf('PEM', 'reader');
    const without = (key: string) => ({ ...pem, [key]: undefined });
    const store = (way: Way, key: string) => ({ ...keysOf(way, 'reader'), [key]: 'not-Pw11' });
    test.for<[string, string, Keys | undefined, RegExp]>([
      ['plaintext to a TLS port', 'SSL', undefined, /speaks TLS|needs TLS/],
      ['TLS to a plain port', 'PLAINTEXT', pem, /as a port without TLS does/],
      ['an unknown authority', 'SSL', without('ssl.truststore.location'), /authority that this machine does not trust/],
      ['no client certificate', 'SSL', without('ssl.keystore.location'), /wants a client certificate/],
      ['no login', 'SASL_SSL', pem, /wants a SASL login, with .*SCRAM-SHA-512/],
      ['a login that is not wanted', 'SSL', { ...pem, ...scram('reader') }, /takes no SASL login/],
      [
        'another mechanism',
        'SASL_PLAINTEXT',
        { ...scram('reader'), 'security.protocol': 'SASL_PLAINTEXT' },
        /offers: SCRAM-SHA-256/,
      ],
      [
        'a wrong SCRAM password',
        'SASL_SSL',
        scram('reader', 'not-Pw11'),
        /as reader .* Check the username and password/,
      ],
      [
        'a wrong PLAIN password',
        'SASL_SSL',
        { ...scram('reader', 'not-Pw11'), 'sasl.mechanism': 'PLAIN' },
        /Invalid username or password/,
      ],
      ['a wrong JKS password', 'SSL', store('JKS', 'ssl.truststore.password'), /Check ssl.truststore.password/],
      ['a wrong key password', 'SSL', store('JKS', 'ssl.key.password'), /Check ssl.key.password/],
      ['a wrong PKCS12 password', 'SSL', store('PKCS12', 'ssl.keystore.password'), /Check ssl.keystore.password/],
    ])('%s', async ([, listener, keys, cause]) => {
      const error = await reach(b, listener, keys).catch((thrown) => thrown);
      expect(`${error.message} ${error.remedy}`).toMatch(cause);
      expect(error.stack + error.remedy).not.toContain('Pw11');
    });

    test('a mirror that cannot log in at all ends, and does not retry', async () => {
      const clusters = pair('SASL_SSL', pki.properties(scram('reader')), pki.properties(scram('writer', 'not-Pw11')));
      expect((await run(['mirror', ...clusters, '--topics', 'any'], 1)).stderr).toContain(
        'Check the username and password',
      );
    });

    test.skipIf(!world.hasKerberos).for<[string, Keys, object, number, string]>([
      ['an unknown service', { 'sasl.kerberos.service.name': 'nope' }, {}, 1, 'The KDC must know nope/localhost'],
      [
        "another user's keytab",
        { 'sasl.jaas.config': kerberosJaas(pki.path('writer.keytab'), 'reader') },
        {},
        1,
        'klist -k',
      ],
      ['Kerberos without its package', {}, { NODE_PATH: undefined }, 2, 'npm install --global kerberos'],
    ])('%s', async ([, keys, more, code, cause]) => {
      const flags = one('GSSAPI', { ...keysOf('GSSAPI', 'mover'), ...keys });
      expect((await run(['describe', ...flags], code, { env: { ...env, ...more } })).stderr).toContain(cause);
    });
  });

  test.skipIf(!hasSamples)('the sample client.properties connects as it was saved', async () => {
    mkdirSync(pki.path('secrets'));
    copyFileSync(pki.path('trust.jks'), pki.path('secrets/eu.truststore.jks'));
    await pki.run(
      `${jdkTool('keytool')} -storepasswd -keystore secrets/eu.truststore.jks -storepass ${world.secrets()[0]} -new changeit`,
    );
    await a.judge.createAcls(documentedRights('To move partitions', 'ops'));
    await addUser(a, 'ops', 'p;a ss=1');
    const flags = [
      '--bootstrap-server',
      a.bootstrapOf('SASL_SSL'),
      '--command-config',
      samplePath('as-saved', 'client.properties'),
    ];
    const { stdout, stderr } = await run(['snapshot', ...flags], 0, { cwd: pki.folder });
    expect(JSON.parse(stdout).brokers).toHaveLength(2);
    expect(stderr).toContain('does not use: group.id, value.deserializer.');
  });

  test('no state topic holds a secret', async () => {
    for (const { judge } of [a, b]) {
      const topics = (await judge.topics()).filter((name) => name.startsWith('_kferry-'));
      const records = (await Promise.all(topics.map((topic) => judge.consume(topic)))).flat();
      expect(records.length).toBeGreaterThan(0);
      expectNoSecret(records.map(({ key, value }) => `${String(key)} ${String(value)}`).join('\n'));
    }
  });
}
