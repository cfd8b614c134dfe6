import { z } from 'zod';
import type { Bytes } from './message.ts';
import { fileSchema } from './granted-file.ts';

const text = z.string().refine((value) => value.isWellFormed(), 'has half of a surrogate pair, so it is not text');
const BYTES_FORMS = 'must be null, {"text": "..."} or {"base64": "..."}';

const bytesSchema: z.ZodType<Bytes, Bytes> = z.union(
  [z.null(), z.strictObject({ text }), z.strictObject({ base64: z.base64('is not valid base64') })],
  BYTES_FORMS,
);

/** A message as `weir read --json` prints it. With no `value`, `decodedValue` is encoded by the topic's schema. */
export const draftSchema = z.object({
  key: bytesSchema.optional(),
  value: bytesSchema.optional(),
  headers: z
    .array(z.tuple([text, bytesSchema], 'must be [name, value]'), 'must be a list of [name, value]')
    .default([]),
  eventAt: z.string().nullable().default(null),
  orderingKey: bytesSchema.optional(),
  subject: text.optional(),
  rank: z.string().optional(),
  /** JSON, as text. */
  decodedKey: z.string().optional(),
  decodedValue: z.string().optional(),
  /** The Protobuf message that `decodedValue` is. */
  valueType: z.string().optional(),
  /** A version of `topic`, or without that of the target. */
  schemaVersion: z.string().optional(),
  topic: z.string().optional(),
  details: z.record(z.string(), z.string()).optional(),
  decodeError: z.string().optional(),
  unreadable: z.string().optional(),
  state: z.string().optional(),
});
export type MessageDraft = z.infer<typeof draftSchema>;

export const FILE_FORMATS = ['weir', 'text', 'json', 'csv', 'kcat'] as const;
export type FileFormat = (typeof FILE_FORMATS)[number];

export const FORMAT_NAMES: Record<FileFormat, string> = {
  weir: 'Weir export',
  text: 'text',
  json: 'JSON',
  csv: 'CSV',
  kcat: 'kcat JSON',
};

const fieldName = z.string().trim().min(1).max(1024);

/** How the records of a file become messages. */
export const fileReadingSchema = z.strictObject({
  format: z.enum(FILE_FORMATS).default('weir'),
  /** A path in JSON, or a column of CSV. */
  keyField: fieldName.optional(),
  /** Without it the whole record is the value. */
  valueField: fieldName.optional(),
  /** Columns whose cells are numbers, truth values or other JSON, where no schema says so. */
  jsonColumns: z.array(fieldName).min(1).optional(),
  /** Where messages have subjects, every one is sent to this. */
  subject: fieldName.optional(),
});
export type FileReading = z.infer<typeof fileReadingSchema>;

export const produceSourceSchema = z.union([
  z.strictObject({ message: draftSchema }),
  z.strictObject({ copyOf: z.object({ topic: z.string().min(1), position: z.string().min(1) }) }),
  /** `label` is what to call the file, where its path would say nothing. */
  fileReadingSchema.extend({ file: fileSchema, label: z.string().max(4096).optional() }),
]);

export interface ProducePreview {
  /** The first messages, cut short for showing. */
  samples: { item: string; key: string; value: string }[];
}
