import { documentedPermissions } from '../support/documented-permissions.ts';
import type { DocumentedPermission } from '../support/documented-permissions.ts';
import type { Installation, WitnessedStream } from '../witnesses/sqlstreams.ts';

const PERMISSIONS = documentedPermissions('sqlstreams');

/** The rows of the docs' table that apply to a layout. */
export function permissionsIn({ layout }: Installation): DocumentedPermission[] {
  return PERMISSIONS.filter(({ task }) => task !== (layout === 'vulkan' ? 'Redrive' : 'Redrive in Vulkan'));
}

/** What follows GRANT or REVOKE, up to the role. */
export function privilegeOf(
  home: Installation,
  stream: WitnessedStream,
  { operation, on }: DocumentedPermission,
): string {
  if (on === 'the server') return operation;
  if (on === 'the schema') return `${operation} ON SCHEMA ${home.quoted}`;
  if (on === 'all its tables') return `${operation} ON ALL TABLES IN SCHEMA ${home.quoted}`;
  const [table = '', suffix] = on.split('_N');
  return `${operation} ON ${suffix ? 'SEQUENCE' : 'TABLE'} ${stream.table(table)}${suffix}`;
}

export async function grantDocumented(
  home: Installation,
  stream: WitnessedStream,
  role: string,
  isWanted: (task: string) => boolean,
): Promise<void> {
  const rows = permissionsIn(home).filter(({ task }) => isWanted(task));
  await home.sql.run(rows.map((row) => `GRANT ${privilegeOf(home, stream, row)} TO ${role}`).join('; '));
}
