import { stat } from 'node:fs/promises';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { encodingOf } from '../../../codecs/decoding/text.ts';
import { expandHome, readUserFile } from '../../../net/user-files.ts';

const MAX_BYTES = 1024 * 1024;

export async function readSettingsFile(file: string): Promise<string> {
  try {
    const about = await stat(expandHome(file));
    if (!about.isFile()) throw new Error('it is not a file');
    if (about.size > MAX_BYTES) throw new Error('it is over a megabyte, so it is no settings file');
    const bytes = await readUserFile(file);
    return new TextDecoder(encodingOf(bytes)).decode(bytes);
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `Cannot read ${file}: ${messageOf(error)}`);
  }
}
