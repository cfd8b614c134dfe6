import { exec } from 'node:child_process';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { readUserFile } from './user-files.ts';

const log = new Log('net');

/** Called for every handshake, challenge and HTTP request, so that a renewed token is picked up. */
export type TokenProvider = () => Promise<string>;

/** `password` gives the empty text for a user who has none. */
export type Login =
  | {
      kind: 'password';
      username: string;
      password: () => Promise<string>;
      mechanism?: 'plain' | 'scram-sha-256' | 'scram-sha-512';
    }
  | { kind: 'nkey'; seed: () => Promise<string> }
  | { kind: 'creds'; contents: () => Promise<string> };

export type SecretReference =
  | { kind: 'env'; name: string }
  | { kind: 'file'; path: string }
  | { kind: 'command'; command: string };

const COMMAND_TIMEOUT_MS = 9000;

/** The secret without the white space around it. Errors say where it was sought, never what was found. */
export async function readSecret(reference: SecretReference): Promise<string> {
  log.debug('Reading a secret', { kind: reference.kind });
  let secret: string | undefined;
  try {
    secret = (await readRaw(reference))?.trim();
  } catch (error) {
    throw unavailable(reference, messageOf(error));
  }
  if (!secret) throw unavailable(reference, secret === undefined ? 'it is not set' : 'it is empty');
  return secret;
}

async function readRaw(reference: SecretReference): Promise<string | undefined> {
  if (reference.kind === 'env') return process.env[reference.name];
  if (reference.kind === 'file') return (await readUserFile(reference.path)).toString();
  return new Promise((resolve, reject) => {
    const child = exec(reference.command, { timeout: COMMAND_TIMEOUT_MS, windowsHide: true }, (error, output) => {
      if (!error) resolve(output);
      else if (error.killed) reject(new Error(`it did not finish within ${COMMAND_TIMEOUT_MS} ms`));
      else reject(new Error(`it ended with status ${error.code ?? error.signal}`));
    });
    child.stdin?.end();
  });
}

function unavailable(reference: SecretReference, reason: string): WeirError {
  const source =
    reference.kind === 'env'
      ? `the environment variable ${reference.name}`
      : reference.kind === 'file'
        ? `the file ${reference.path}`
        : 'its command';
  return new WeirError('SECRET_UNAVAILABLE', `Cannot read the secret from ${source}: ${reason}`, {
    hint: 'Provide the secret there, or change where the connection looks for it.',
  });
}
