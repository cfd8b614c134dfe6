import { z } from 'zod';
import { profileSchema } from '../model/connection.ts';
import type { ConnectionExport, ConnectionSummary, ImportedConnection } from '../model/connection.ts';
import { fileSchema } from '../model/granted-file.ts';
import { name } from './inputs.ts';
import { call } from './operation.ts';
import { everything } from './resources.ts';

export const transferOperations = {
  /** Reads another client's settings, or an export, and saves nothing. `servers` replaces the hosts that it names. */
  'connections.read': call<ImportedConnection[]>()(
    { needs: 'configure', on: everything, host: 'full' },
    z.object({ file: fileSchema, servers: name.optional() }),
  ),
  /** Saves all or none. Unlike `connections.save` it lets a held secret be missing, to be given later. */
  'connections.import': call<ConnectionSummary[]>()(
    { needs: 'configure', on: everything, host: 'full' },
    z.object({ profiles: z.array(profileSchema).min(1).max(1000) }),
  ),
  /** Every saved connection unless `names` chooses some, without secrets. */
  'connections.export': call<ConnectionExport>()(
    { needs: 'configure', on: everything, host: 'handles' },
    z.object({ names: z.array(name).optional(), file: fileSchema.optional() }),
  ),
};
