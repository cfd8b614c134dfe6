// Apicurio's serialisers name a schema by ids that only its own API resolves.

import { z } from 'zod';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { RegisteredSchema, RegistryClient } from './client.ts';

const searchShape = z.object({ artifacts: z.array(z.object({ id: z.string(), type: z.string() })) });
const referencesShape = z.array(
  z.object({ name: z.string(), groupId: z.string().nullish(), artifactId: z.string(), version: z.string().nullish() }),
);

async function schemaAt(
  registry: RegistryClient,
  path: string,
  type: string,
  signal: AbortSignal,
): Promise<RegisteredSchema | undefined> {
  const [content, references] = await Promise.all([
    registry.native(path, undefined, signal),
    registry.native(`${path}/references`, referencesShape, signal),
  ]);
  if (content === undefined) return undefined;
  return {
    schema: content,
    type,
    references: (references ?? []).map(({ name, groupId, artifactId, version }) => {
      const [group, artifact, number] = [groupId ?? 'default', artifactId, version ?? 'latest'].map(encodeURIComponent);
      return {
        name,
        description: `version ${version} of ${artifactId}`,
        fetch: () => schemaAt(registry, `/groups/${group}/artifacts/${artifact}/versions/${number}`, type, signal),
      };
    }),
  };
}

/** With the names of the artifacts that have it, which are what Confluent calls subjects. */
export async function apicurioSchema(
  registry: RegistryClient,
  kind: 'global' | 'content',
  id: string,
  signal: AbortSignal,
): Promise<(RegisteredSchema & { subjects: string[] }) | undefined> {
  if (registry.kind !== 'apicurio') {
    throw new WeirError(
      'UNSUPPORTED',
      "Its headers name a schema in Apicurio, and the registry's URL does not end in /apis/ccompat/v6 or a later version.",
    );
  }
  const { artifacts = [] } = (await registry.native(`/search/artifacts?${kind}Id=${id}`, searchShape, signal)) ?? {};
  const schema = artifacts[0] && (await schemaAt(registry, `/ids/${kind}Ids/${id}`, artifacts[0].type, signal));
  return schema && { ...schema, subjects: artifacts.map((artifact) => artifact.id) };
}
