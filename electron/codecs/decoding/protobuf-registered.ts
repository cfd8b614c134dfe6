// A registry holds a whole .proto file, and each record says which of its messages it is.

import descriptor from 'protobufjs/ext/descriptor.js';
import { WeirError } from '../../../shared/model/errors.ts';
import type { DecoderSpec } from '../../../shared/model/schema.ts';
import type { Decoder } from './decoded.ts';
import { describedMessages, framedProtobufDecoder, messageNaming } from './protobuf-framed.ts';
import type { MessageNaming } from './protobuf-framed.ts';
import { messageTypesByIndex } from './protobuf-schema.ts';
import type { ProtobufFiles, ProtobufSpec } from './protobuf-schema.ts';
import { protobufDecoder } from './protobuf.ts';

type RegisteredFile = Extract<DecoderSpec, { format: 'registry' }>;

const MAIN_FILE = '(schema)';

/** Confluent's clients outside Java register a file's descriptor in base64, and Apicurio gives it back as it came. */
function isDescriptor(schema: string): boolean {
  return /^[A-Za-z\d+/]+=*$/.test(schema);
}

function filesOf({ schema, references }: RegisteredFile): [files: ProtobufFiles, messages: Map<string, string>] {
  const texts: [string, string][] = [...references, [MAIN_FILE, schema]];
  if (!isDescriptor(schema)) return [{ sources: Object.fromEntries(texts) }, messageTypesByIndex(MAIN_FILE, schema)];
  const file = texts
    .filter(([, text]) => isDescriptor(text))
    .map(([name, text]): descriptor.IFileDescriptorProto => {
      return Object.assign(descriptor.FileDescriptorProto.decode(Buffer.from(text, 'base64')), { name });
    });
  const { messageType = [], package: scope } = file.at(-1)!;
  const descriptorSet = Buffer.from(descriptor.FileDescriptorSet.encode({ file }).finish()).toString('base64');
  return [{ descriptorSet }, new Map(describedMessages(messageType, scope ? `${scope}.` : '', []))];
}

/** The file with its imports, and the message that the spec names, or else the first. */
export function registeredProtobuf(spec: RegisteredFile): { files: ProtobufSpec; naming: MessageNaming } {
  const { message = '0', frame = 'confluent' } = spec;
  const [sources, messages] = filesOf(spec);
  const names = [...messages.values()];
  const messageType =
    messages.get(message.replaceAll('.', ',')) ??
    names.find((name) => name === message) ??
    // Apicurio writes the name without its package, and a message of the file comes before a nested one.
    names.filter((name) => name.endsWith(`.${message}`)).sort((one, other) => one.length - other.length)[0];
  if (messageType === undefined) {
    throw new WeirError('INVALID_INPUT', `The Protobuf schema has no message "${message}".`, {
      hint: `It has: ${names.slice(0, 20).join(', ')}.`,
    });
  }
  const files: ProtobufSpec = { format: 'protobuf', messageType, ...sources };
  if (frame !== 'none') return { files, naming: messageNaming(frame, files) };
  return { files, naming: { prefix: Buffer.alloc(0), read: () => [messageType, 0] } };
}

/** For what follows the frame. */
export function registeredProtobufDecoder(spec: RegisteredFile): Decoder {
  const { frame = 'confluent' } = spec;
  const { files, naming } = registeredProtobuf(spec);
  const data = frame === 'none' ? protobufDecoder(files) : framedProtobufDecoder(frame, files);
  return { ...data, typeOf: (bytes) => naming.read(bytes)[0] };
}
