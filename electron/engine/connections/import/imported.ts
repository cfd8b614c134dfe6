import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { SECRET_NAMES } from '../../../../shared/model/secrets.ts';
import type { SecretSlot, TlsOwner } from '../../../../shared/model/secrets.ts';
import { readUserFile } from '../../../net/user-files.ts';
import type { ImportedSettings, TlsRole } from './found.ts';
import { readSettingsFile } from './settings-file.ts';

async function readAgain(file: string): Promise<ImportedSettings> {
  const { parseClientFile } = await import('./client-file.ts');
  return (await parseClientFile(file, await readSettingsFile(file))).found;
}

/** An import copies no secret: it is read from the other client's file whenever it is needed. */
export async function importedSecret(file: string, slot: SecretSlot): Promise<string> {
  try {
    const { secrets } = await readAgain(file);
    // Connections that release 0.1.0 imported look for a key store's password as the key passphrase.
    const secret = secrets[slot] ?? (slot === 'keyPassphrase' ? secrets.keyStorePassword : undefined);
    if (secret === undefined) throw new Error(`${file} no longer holds one`);
    return secret;
  } catch (error) {
    throw new WeirError(
      'SECRET_UNAVAILABLE',
      `The ${SECRET_NAMES[slot]} is not where it was imported from. ${messageOf(error)}`,
      {
        hint: 'Put the file back, or change where the connection looks for the secret.',
      },
    );
  }
}

/** Kafka's properties can hold the PEM text themselves, and are then named as the file. */
export async function readTlsFile(file: string, owner: TlsOwner, role: TlsRole): Promise<Buffer> {
  const bytes = await readUserFile(file);
  // Without the zero bytes of UTF-16.
  if (
    !/ssl\.(keystore\.(key|certificate\.chain)|truststore\.certificates)\b/.test(
      bytes.toString('latin1').replaceAll('\0', ''),
    )
  )
    return bytes;
  return Buffer.from((await readAgain(file)).pem[owner][role] ?? '');
}
