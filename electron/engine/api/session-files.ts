import { randomUUID } from 'node:crypto';
import { WeirError } from '../../../shared/model/errors.ts';
import type { FileInput, FileUse, GrantedFile } from '../../../shared/model/granted-file.ts';

/** The files that one session may use. No operation adds to them: only the program that opened the session can. */
export class SessionFiles {
  readonly #byHandle = new Map<string, { path: string; use: FileUse }>();

  grant(path: string, use: FileUse): GrantedFile {
    if (path === '') throw new WeirError('INVALID_INPUT', "The file's name is empty.");
    const handle = randomUUID();
    this.#byHandle.set(handle, { path, use });
    return { handle, label: path };
  }

  pathOf({ handle }: FileInput, use: FileUse): string {
    const granted = this.#byHandle.get(handle);
    if (granted?.use === use) return granted.path;
    throw new WeirError('NOT_ALLOWED', `That file was not chosen for Weir to ${use}.`, { hint: 'Choose it again.' });
  }
}
