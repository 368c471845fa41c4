// The Databridge calls that roadpulse makes and answers. Binary protocol, unframed.
// Only the calls' names and the fields' ids and types travel, so a client made from this file also suits WSO2.

namespace py databridge

exception AuthenticationException { 1: required string message }
exception SessionExpiredException { 1: required string message }
exception UndefinedEventTypeException { 1: required string message }
exception StreamDefinitionException { 1: required string message }
exception MalformedStreamDefinitionException { 1: required string message }
exception NoStreamDefinitionExistException { 1: required string message }
exception DifferentStreamDefinitionAlreadyDefinedException { 1: required string message }

// Each event adds its stream id ("name:1.0.0") to the strings and its time in milliseconds to the longs. Then each of
// its meta, correlation and payload values joins the list for its type. A float is a double; a null string is "_null".
struct EventBundle {
  1: optional string sessionId
  2: optional i32 eventNum
  3: optional list<i32> intAttributeList
  4: optional list<i64> longAttributeList
  5: optional list<double> doubleAttributeList
  6: optional list<bool> boolAttributeList
  7: optional list<string> stringAttributeList
  8: optional map<i32, map<string, string>> arbitraryDataMapMap  // By event index. roadpulse reads only Idempotency-Key.
}

// On the data port, and on the TLS port too.
service Events {
  // A definition is JSON: name, version, and metaData, correlationData and payloadData as lists of {name, type}.
  string defineStream(1: string sessionId, 2: string streamDefinition) throws (
    1: DifferentStreamDefinitionAlreadyDefinedException different
    2: MalformedStreamDefinitionException malformed
    3: StreamDefinitionException refused
    4: SessionExpiredException expired
  )

  string findStreamId(1: string sessionId, 2: string streamName, 3: string streamVersion)
    throws (1: NoStreamDefinitionExistException missing, 2: SessionExpiredException expired)

  void publish(1: EventBundle eventBundle)
    throws (1: UndefinedEventTypeException unfit, 2: SessionExpiredException expired)

  // The rules own the streams, so roadpulse answers false to both of these.
  bool deleteStreamById(1: string sessionId, 2: string streamId) throws (1: SessionExpiredException expired)

  bool deleteStreamByNameVersion(1: string sessionId, 2: string streamName, 3: string streamVersion)
    throws (1: SessionExpiredException expired)
}

// On the TLS port alone, which is the data port plus 100.
service SecureEvents extends Events {
  string connect(1: string userName, 2: string password) throws (1: AuthenticationException denied)

  void disconnect(1: string sessionId)
}
