import { createRequire } from 'node:module';
import protobuf from 'protobufjs';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { ValueCodec } from './types.ts';

interface DescriptorSet {
  file: { name: string; package?: string }[];
}

/** Pulsar stores a Protobuf schema as its compiled descriptors. */
function describe(type: protobuf.Type, packageName: string, edition: string): string {
  const { FileDescriptorSet } = createRequire(import.meta.url)('protobufjs/ext/descriptor.js') as {
    FileDescriptorSet: protobuf.Type;
  };
  const set = (type.root as unknown as { toDescriptor(edition: string): DescriptorSet }).toDescriptor(edition);
  return JSON.stringify({
    fileDescriptorSet: Buffer.from(FileDescriptorSet.encode(set).finish()).toString('base64'),
    rootMessageTypeName: type.fullName.slice(1),
    rootFileDescriptorName: set.file.find((file) => (file.package ?? '') === packageName)?.name,
  });
}

export function protobufCodec<T extends object>(source: string, messageType: string): ValueCodec<T> {
  try {
    const parsed = protobuf.parse(source, { keepCase: true });
    parsed.root.resolveAll();
    const type = parsed.root.lookupType(messageType);
    const edition = /\bsyntax\s*=\s*["']proto3/.test(source) ? 'proto3' : 'proto2';
    return {
      info: { type: 'ProtobufNative', data: describe(type, parsed.package ?? '', edition) },
      encode: (value) => type.encode(type.fromObject(value)).finish(),
      decode: (bytes) =>
        type.toObject(type.decode(bytes), { longs: BigInt, enums: String, defaults: edition === 'proto3' }) as T,
    };
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `The Protobuf schema is not valid: ${messageOf(error)}`, { cause: error });
  }
}
