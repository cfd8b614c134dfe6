import { readFile, stat } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { ProtobufFiles, ProtobufSpec } from '../../../codecs/decoding/protobuf-schema.ts';

type SchemaReader = typeof import('../../../codecs/decoding/protobuf-schema.ts');

const MAX_FILE_MEGABYTES = 16;
const MAX_FILES = 1000;
const BUILT_IN_TYPE = /^(google\.(protobuf|type)|confluent\.type)\.|^confluent\.(Meta|Rule)$/;

export async function readSchemaFile(path: string): Promise<Buffer> {
  try {
    const status = await stat(path);
    if (!status.isFile()) throw new Error('it is not a file');
    if (status.size > MAX_FILE_MEGABYTES * 2 ** 20) throw new Error(`it is over the limit of ${MAX_FILE_MEGABYTES} MB`);
    return await readFile(path);
  } catch (error) {
    const reason = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new WeirError('INVALID_INPUT', `Cannot read ${path}: ${reason}.`);
  }
}

/** A descriptor set begins with the tag of its first file, and has control bytes that no text has. */
function isDescriptorSet(bytes: Buffer): boolean {
  return bytes[0] === 0x0a && bytes.some((byte) => byte < 0x09 || (byte > 0x0d && byte < 0x1a));
}

function sourceText(bytes: Buffer, path: string): string {
  if (!bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new WeirError('INVALID_INPUT', `${path} is neither .proto text in UTF-8 nor a descriptor set.`, {
    hint: 'If it is a .proto file in UTF-16, save it as UTF-8.',
  });
}

/** protoc is told the roots of its imports. Here they are the importing file's folder and those above it. */
async function findImport(name: string, importer: string): Promise<string | undefined> {
  for (let folder = dirname(importer); ; folder = dirname(folder)) {
    const candidate = join(folder, name);
    // Most of the folders lack the file. One that none has is reported by the caller.
    if ((await stat(candidate).catch(() => undefined))?.isFile()) return candidate;
    if (folder === dirname(folder)) return undefined;
  }
}

/** By full path, so that a file imported under two names is defined once. The first is the file itself. */
async function gatherSources(file: string, bytes: Buffer, reader: SchemaReader): Promise<Record<string, string>> {
  const sources = new Map([[file, sourceText(bytes, file)]]);
  for (const [path, source] of sources) {
    for (const name of reader.parseSource(path, source)) {
      const found = reader.wellKnownFile(name) ? undefined : await findImport(name, path);
      if (found === undefined || sources.has(found)) continue;
      if (sources.size === MAX_FILES) {
        throw new WeirError('LIMIT_EXCEEDED', `${file} imports more than the limit of ${MAX_FILES} files.`);
      }
      sources.set(found, sourceText(await readSchemaFile(found), found));
    }
  }
  return Object.fromEntries([...sources].map(([path, source]) => [path.replaceAll(sep, '/'), source]));
}

export async function listMessageTypes(files: ProtobufFiles): Promise<string[]> {
  const { loadSchema, messageTypesOf } = await import('../../../codecs/decoding/protobuf-schema.ts');
  return [...messageTypesOf(loadSchema(files)).keys()].filter((name) => !BUILT_IN_TYPE.test(name));
}

/**
 * Reads a .proto file with its imports, or a descriptor set, into a spec that needs no file.
 * The spec names the first of `messageTypes`; for a .proto file, its own messages come before imported ones.
 */
export async function loadProtobufFile(path: string): Promise<{ spec: ProtobufSpec; messageTypes: string[] }> {
  const reader = await import('../../../codecs/decoding/protobuf-schema.ts');
  const file = resolve(path);
  const bytes = await readSchemaFile(file);
  const files: ProtobufFiles = isDescriptorSet(bytes)
    ? { descriptorSet: bytes.toString('base64') }
    : { sources: await gatherSources(file, bytes, reader) };
  const messageTypes = await listMessageTypes(files);
  const [messageType] = messageTypes;
  if (messageType === undefined) {
    throw new WeirError('INVALID_INPUT', `${file} defines no message.`, {
      hint: 'Choose the .proto file that defines the message, or a descriptor set written by protoc.',
    });
  }
  return { spec: { format: 'protobuf', messageType, ...files }, messageTypes };
}
