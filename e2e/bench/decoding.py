"""Writes and filters orders with Confluent's own serialisers. Usage: fill|filter avro|protobuf SERVERS REGISTRY TOPIC COUNT FOLDER"""

import datetime
import json
import pathlib
import sys

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

action, kind, servers, registry_url, topic, count, folder = sys.argv[1:]
count = int(count)
context = SerializationContext(topic, MessageField.VALUE)
registry = SchemaRegistryClient({"url": registry_url})

PARTITIONS = 4
DISTINCT = 20_000
MATCHES = 10
STATUSES = ["PLACED", "PAID", "SHIPPED"]
# The generated module is kept between the two actions, so that the filter does not pay for protoc.
GENERATED = pathlib.Path(folder)

PROTO = """syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Order {
  enum Status { PLACED = 0; PAID = 1; SHIPPED = 2; }
  message Customer { string id = 1; string email = 2; string country = 3; }
  message Item { string sku = 1; int32 quantity = 2; double price = 3; }
  int64 id = 1; Customer customer = 2; Status status = 3; double amount = 4;
  google.protobuf.Timestamp placed = 5; repeated Item items = 6; optional string note = 7;
}"""


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


AVRO = record(
    "Order",
    id="long",
    customer=record("Customer", id="string", email="string", country="string"),
    status={"type": "enum", "name": "Status", "symbols": STATUSES},
    amount="double",
    placed={"type": "long", "logicalType": "timestamp-millis"},
    items={"type": "array", "items": record("Item", sku="string", quantity="int", price="double")},
    note=["null", "string"],
)


def order(n, amount):
    return {
        "id": 10**12 + n,
        "customer": {"id": f"customer-{n}", "email": f"person{n}@example.com", "country": ["DE", "IN", "US"][n % 3]},
        "status": STATUSES[n % 3],
        "amount": amount,
        "placed": datetime.datetime.fromtimestamp(1_700_000_000 + n, datetime.timezone.utc),
        "items": [{"sku": f"sku-{n % 997}-{i}", "quantity": i + 1, "price": n % 89 + 0.99} for i in range(3)],
        "note": "Leave it with the neighbours" if n % 2 else None,
    }


def order_class():
    sys.path.append(str(GENERATED))
    from order_pb2 import Order

    return Order


def serialiser():
    if kind == "avro":
        from confluent_kafka.schema_registry.avro import AvroSerializer

        return AvroSerializer(registry, json.dumps(AVRO))
    import grpc_tools
    from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
    from grpc_tools import protoc

    (GENERATED / "order.proto").write_text(PROTO)
    included = pathlib.Path(grpc_tools.__file__).parent / "_proto"
    protoc.main(["protoc", f"-I{GENERATED}", f"-I{included}", f"--python_out={GENERATED}", "order.proto"])
    Order = order_class()
    serialise = ProtobufSerializer(Order, registry)
    return lambda fields, context: serialise(Order(**fields), context)


def fill():
    serialise = serialiser()
    values = [serialise(order(n, n % 500 + 0.5), context) for n in range(DISTINCT)]
    producer = Producer({"bootstrap.servers": servers, "compression.type": "lz4", "batch.size": 16384})
    for n in range(count):
        is_match = (n + 1) % (count // MATCHES) == 0
        value = serialise(order(n, 5000.5), context) if is_match else values[n % DISTINCT]
        producer.produce(topic, value, f"order-{n}", partition=n % PARTITIONS)
        if n % 50_000 == 0:
            producer.flush()
    producer.flush()


def filter_orders():
    if kind == "avro":
        from confluent_kafka.schema_registry.avro import AvroDeserializer

        deserialise = AvroDeserializer(registry)
        matches = lambda order: order["amount"] > 1000 and order["customer"]["country"] != ""
    else:
        from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer

        deserialise = ProtobufDeserializer(order_class())
        matches = lambda order: order.amount > 1000 and order.customer.country != ""
    tuning = {"queued.min.messages": 1_000_000, "queued.max.messages.kbytes": 1_048_576, "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": servers, "group.id": topic, "enable.auto.commit": False, **tuning})
    consumer.assign([TopicPartition(topic, partition, 0) for partition in range(PARTITIONS)])
    left = count
    while left > 0:
        messages = consumer.consume(min(left, 10_000), 1)
        left -= len(messages)
        for message in messages:
            if matches(deserialise(message.value(), context)):
                print(message.partition(), message.offset())
    consumer.close()


fill() if action == "fill" else filter_orders()
