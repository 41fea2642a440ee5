import type { ClusterConfig } from '../../config/config.ts';
import type { Flow } from '../../config/flows.ts';
import { call } from '../../schemas/http.ts';
import { registriesOf } from '../../schemas/open.ts';
import { type Finding, findingsOf, guarded } from './finding.ts';

const { ok, problem } = findingsOf('schemas');

/** Lists subjects, as a mirror does first. A registry that none of the flows needs is worth only a warning. */
export async function checkSchemaRegistry(
  { name, schemaRegistry: registry }: ClusterConfig,
  flows: readonly Flow[],
  signal = new AbortController().signal,
): Promise<Finding[]> {
  if (!registry) return [];
  const findings = await guarded('schemas', async () => {
    const subjects = await call<unknown>(registry, 'GET', '/subjects?deleted=true&offset=0&limit=1', undefined, signal);
    return Array.isArray(subjects)
      ? [ok(`The schema registry ${registry.url} answers${registry.login ? ', and takes the login' : ''}.`)]
      : [problem(`${registry.url} does not answer as a schema registry does.`, "Check the cluster's schema_registry.")];
  });
  const isNeeded = flows.some((flow) => registriesOf(flow) && [flow.source.name, flow.target.name].includes(name));
  return findings.map((each) => (each.level === 'problem' && !isNeeded ? { ...each, level: 'warning' } : each));
}
