import type { SchemaSync, SchemaSyncOptions } from './sync.ts';

/** Undefined, with nothing loaded, unless the flow's clusters have two different registries. */
export async function openSchemaSync(options: Omit<SchemaSyncOptions, 'registries'>): Promise<SchemaSync | undefined> {
  const [source, target] = [options.flow.source.schemaRegistry, options.flow.target.schemaRegistry];
  if (!source || !target || source.url === target.url) return undefined;
  return new (await import('./sync.ts')).SchemaSync({ ...options, registries: [source, target] });
}
