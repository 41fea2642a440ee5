import type { Flow } from '../config/flows.ts';
import type { SchemaSync, SchemaSyncOptions } from './sync.ts';

/** Undefined unless the flow's clusters have two different registries. */
export function registriesOf(flow: Flow): SchemaSyncOptions['registries'] | undefined {
  const [source, target] = [flow.source.schemaRegistry, flow.target.schemaRegistry];
  return source && target && source.url !== target.url ? [source, target] : undefined;
}

/** Undefined, with nothing loaded, for a flow that copies no schemas. */
export async function openSchemaSync(options: Omit<SchemaSyncOptions, 'registries'>): Promise<SchemaSync | undefined> {
  const registries = registriesOf(options.flow);
  return registries && new (await import('./sync.ts')).SchemaSync({ ...options, registries });
}
