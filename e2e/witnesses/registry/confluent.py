"""Answers requests, one JSON line each, with Confluent's own serialisers. Bytes cross as {"$bytes": base64}."""

import base64
import json
import os
import sys
import tempfile
import traceback

import confluent_kafka.schema_registry as registry
import google.type.money_pb2
import grpc_tools
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.common.protobuf import _init_pool
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from grpc_tools import protoc

BY_TOPIC = {"subject.name.strategy": registry.topic_subject_name_strategy}
GOOGLE_TYPES = os.path.dirname(google.type.money_pb2.__file__)
INCLUDES = [os.path.join(os.path.dirname(grpc_tools.__file__), "_proto"), os.path.join(GOOGLE_TYPES, "..", "..")]


def compile_proto(source):
    """Confluent's own files come from its client's descriptors, and Google's from their sources."""
    pool = descriptor_pool.DescriptorPool()
    _init_pool(pool)
    confluent = descriptor_pb2.FileDescriptorSet()
    for name in ["confluent/meta.proto", "confluent/type/decimal.proto"]:
        pool.FindFileByName(name).CopyToProto(confluent.file.add())
    with tempfile.TemporaryDirectory() as folder:
        main, known, out = (os.path.join(folder, name) for name in ["main.proto", "known", "out"])
        with open(main, "w") as file, open(known, "wb") as other:
            file.write(source)
            other.write(confluent.SerializeToString())
        paths = [f"-I{path}" for path in [folder, *INCLUDES]]
        if protoc.main(["protoc", *paths, f"--descriptor_set_in={known}", "--include_imports", f"-o{out}", main]):
            raise ValueError("protoc refused the schema")
        with open(out, "rb") as file:
            return descriptor_pb2.FileDescriptorSet.FromString(file.read())


def message_class(source, name):
    pool = descriptor_pool.DescriptorPool()
    for file in compile_proto(source).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name)), pool


def serialise(url, topic, side, type, schema, values, message=None, inHeader=False):
    client = registry.SchemaRegistryClient({"url": url})
    settings = {**BY_TOPIC, **({"schema.id.serializer": registry.header_schema_id_serializer} if inHeader else {})}
    if type == "protobuf":
        kind, pool = message_class(schema, message)
        serialiser = ProtobufSerializer(kind, client, settings)
        values = [json_format.ParseDict(value, kind(), descriptor_pool=pool) for value in values]
    elif type == "avro":
        serialiser = AvroSerializer(client, schema, conf=settings)
    else:
        serialiser = JSONSerializer(schema, client, conf=settings)
    contexts = [SerializationContext(topic, side, []) for _ in values]
    return [{"bytes": serialiser(value, one), "headers": one.headers} for value, one in zip(values, contexts)]


def deserialise(url, topic, side, type, schema, bytes, headers, message=None):
    client = registry.SchemaRegistryClient({"url": url})
    context = SerializationContext(topic, side, [tuple(header) for header in headers])
    if type == "protobuf":
        kind, pool = message_class(schema, message)
        found = ProtobufDeserializer(kind, BY_TOPIC)(bytes, context)
        return json_format.MessageToDict(found, preserving_proto_field_name=True, descriptor_pool=pool)
    if type == "avro":
        return AvroDeserializer(client, conf=BY_TOPIC)(bytes, context)
    return JSONDeserializer(None, schema_registry_client=client, conf=BY_TOPIC)(bytes, context)


def describe():
    """A descriptor set with every file of google/type, and Confluent's."""
    names = [f"google/type/{name}" for name in sorted(os.listdir(GOOGLE_TYPES)) if name.endswith(".proto")]
    names += ["confluent/meta.proto", "confluent/type/decimal.proto"]
    source = 'syntax = "proto3";' + "".join(f'import public "{name}";' for name in names)
    return {"names": names, "descriptorSet": compile_proto(source).SerializeToString()}


OPERATIONS = {"start": lambda: None, "serialise": serialise, "deserialise": deserialise, "describe": describe}

for line in sys.stdin:
    call = json.loads(line, object_hook=lambda one: base64.b64decode(one["$bytes"]) if "$bytes" in one else one)
    try:
        reply = {"result": OPERATIONS[call["operation"]](**call["request"])}
    except Exception:
        reply = {"error": traceback.format_exc()}
    print(json.dumps({"id": call["id"], **reply}, default=lambda one: {"$bytes": base64.b64encode(one).decode()}), flush=True)
