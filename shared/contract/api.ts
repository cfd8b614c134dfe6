import type { z } from 'zod';
import type { Plan } from '../model/change.ts';
import type { operations } from './operations.ts';

type Table = typeof operations;
type NamesOf<Kind> = { [Name in keyof Table]: Table[Name]['kind'] extends Kind ? Name : never }[keyof Table];

export type OperationName = keyof Table;
export type CallName = NamesOf<'call'>;
export type StreamName = NamesOf<'stream'>;

/** What a caller passes. */
export type InputOf<Name extends OperationName> = z.input<Table[Name]['input']>;
/** What a handler gets, once defaults are filled in. */
export type ParsedInputOf<Name extends OperationName> = z.output<Table[Name]['input']>;
export type ResultOf<Name extends OperationName> = Required<Table[Name]>['result'];

/** The operations that give a plan for the write gate. */
export type WriteName = { [Name in CallName]: ResultOf<Name> extends Plan ? Name : never }[CallName];

/**
 * The engine as its callers see it, in process or over IPC. Failures are thrown as WeirError.
 * An aborted call rejects with CANCELLED; an aborted stream just ends. A stream makes its next item only when asked.
 */
export interface Api<Signal> {
  call<Name extends CallName>(name: Name, input: InputOf<Name>, signal?: Signal): Promise<ResultOf<Name>>;
  stream<Name extends StreamName>(name: Name, input: InputOf<Name>, signal?: Signal): AsyncIterable<ResultOf<Name>>;
}
