import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { METRICS, renderMetrics } from '../../src/server/metrics/render.ts';
import { lacks, outputOf } from '../observe/programs.ts';
import { kferry, repoRoot } from '../support/index.ts';

const read = (path: string) => readFileSync(join(repoRoot, path), 'utf8');
const folder = mkdtempSync(join(tmpdir(), 'kferry-monitoring-'));
afterAll(() => rmSync(folder, { recursive: true }));
const namesIn = (text: string) => [...new Set(text.match(/(?<=\bkferry_)[a-z_]+/g))].sort();

test('the alerts and the Grafana dashboard use only metrics that exist, and the manual lists them all', () => {
  const used = namesIn(read('assets/monitoring/alerts.yaml') + read('assets/monitoring/grafana.json'));
  expect(Object.keys(METRICS)).toEqual(expect.arrayContaining(used));
  expect(namesIn(read('docs/monitoring.md'))).toEqual(Object.keys(METRICS).sort());
});

describe.concurrent.skipIf(lacks('promtool'))('promtool', () => {
  test('finds that the alerts fire on trouble, and only then', async () => {
    await outputOf('promtool', ['test', 'rules', join(repoRoot, 'test/observe/alerts.test.yaml')]);
  });

  test('takes every query of the Grafana dashboard', async () => {
    const { panels } = JSON.parse(read('assets/monitoring/grafana.json'));
    const rules = panels.map(({ id, targets: [{ expr }] }) => ({
      record: `panel_${id}`,
      expr: expr.replaceAll('$__rate_interval', '1m'),
    }));
    const file = join(folder, 'panels.json');
    writeFileSync(file, JSON.stringify({ groups: [{ name: 'panels', rules }] }));
    expect(await outputOf('promtool', ['check', 'rules', file])).toContain(`${panels.length} rules found`);
  });

  test('takes every metric, whatever is in its labels', async () => {
    const series = Object.entries(METRICS).map(([name, [labels]]) => ({
      labels: Object.fromEntries(labels.map((label) => [label, 'a"} 1\n\\x{'])),
      figures: { [name]: 1 },
    }));
    const { text } = await renderMetrics(series);
    expect(text.match(/^kferry_/gm)).toHaveLength(series.length);
    await outputOf('promtool', ['check', 'metrics'], { input: text });
  });
});

test("the Kubernetes manifest's config loads, and its flags exist", async () => {
  const [map, deployment] = parseAllDocuments(read('assets/deploy/kubernetes.yaml')).map((each) => each.toJS());
  const file = join(folder, 'kferry.yaml');
  writeFileSync(file, map.data['kferry.yaml']);
  expect((await loadConfig(file)).mirrors).toHaveLength(1);
  const [command, ...args] = deployment.spec.template.spec.containers[0].args;
  const { stdout } = await kferry([command, '--help']);
  const variables = read('assets/deploy/kferry.service').match(/KFERRY_\w+/g)!;
  for (const word of [...args.filter((arg: string) => arg.startsWith('--')), ...variables])
    expect(stdout).toContain(word);
});
