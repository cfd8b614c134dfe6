import { Log } from '../../../log/log.ts';
import { JKS_HINTS } from '../../../net/tls-files.ts';
import { readUserFile } from '../../../net/user-files.ts';
import type { ImportedSettings } from './found.ts';

const log = new Log('connections');

/**
 * A key store's format, by its first bytes or else its file name. The declared type comes last, since it is often left
 * at JKS for a PKCS #12 file.
 */
async function formatOf(path: string, declared: string | undefined): Promise<string> {
  const bytes = await readUserFile(path).catch(log.drop('Could not read a key store, so its name decides its format'));
  if (bytes?.includes('-----BEGIN')) return 'PEM';
  if (bytes?.toString('hex', 0, 4) === 'feedfeed') return 'JKS';
  if (bytes?.[0] === 0x30) return 'PKCS12';
  if (/\.(pem|crt|key)$/i.test(path)) return 'PEM';
  return /\.(p12|pfx)$/i.test(path) ? 'PKCS12' : (declared?.toUpperCase() ?? 'JKS');
}

/** The path of a Java client's trust store or key store, if Weir can read it. */
export async function storePath(
  found: ImportedSettings,
  role: 'trust' | 'key',
  location: string | undefined,
  type: string | undefined,
): Promise<string | undefined> {
  if (!location) return undefined;
  const path = found.path(location);
  const format = await formatOf(path, type);
  if (format === 'PEM' || (format === 'PKCS12' && role === 'key')) return path;
  const hint = `${JKS_HINTS[role]}. Then name that file in a copy of the settings.`;
  throw found.refuse(`its ${role} store ${path} is in the ${format} format, which Weir does not read`, hint);
}
