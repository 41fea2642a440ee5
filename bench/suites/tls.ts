import { startPki } from '../../test/security/pki.ts';
import type { Benchmark } from '../benchmark.ts';
import { filled } from '../mirror/backlogs.ts';
import { type DrainRow, drainBenchmark } from '../mirror/drain.ts';

const row: DrainRow = {
  name: 'mirror/tls',
  summary: 'lz4, 1 kB records, batches of the default size, TLS to both clusters',
  ...filled('lz4', 1000),
  records: 3_000_000,
  targets: { cpu: 8 },
};

const tls: Benchmark = {
  ...drainBenchmark(row),
  async run(options) {
    using pki = await startPki();
    const cluster: DrainRow['cluster'] = {
      listeners: [{ name: 'SSL', protocol: 'SSL', host: 'localhost' }],
      properties: { 'ssl.keystore.type': 'PEM', 'ssl.keystore.location': pki.path('broker.pem') },
    };
    const trust = { 'ssl.truststore.type': 'PEM', 'ssl.truststore.location': pki.path('ca.crt') };
    const secured = { listener: 'SSL', client: { 'security.protocol': 'SSL', ...trust } };
    return await drainBenchmark({ ...row, cluster, secured }).run(options);
  },
};

export default tls;
