openapi: 3.1.0
info:
  title: structd
  version: '0.1.0'
  summary: Redis's data structures as REST resources.
  description: |
    Paths are `/<type>/<key>[/<member>]`, and each segment is percent-decoded once. GET and DELETE
    take their parameters in the query. PUT, POST and PATCH take them in a JSON body or in the
    query, under the same names; this description shows one place for each.

    Values are byte strings and come back as JSON strings. A missing single thing is a 404, and a
    missing collection reads as empty. A typed route never replaces or deletes a key of another
    type. A failed request changes nothing. Every write honours `If-Match: *` and
    `If-None-Match: *`.

    The schema and the example of a `text/event-stream` reply are those of one event's data. Events
    that have a name, such as `timeout` and `problem`, are not covered by it.

    In `x-complexity`, n is the size of the collection.
servers: [{url: 'http://127.0.0.1:7380'}]
security: [{}, {token: []}]

tags:
  - {name: Strings, description: 'Bytes up to 512 MiB, and counters.'}
  - {name: Keys, description: 'What any key can do, whatever its type.'}
  - {name: Hashes, description: Objects whose fields change separately.}
  - {name: Lists, description: 'Queues, stacks and recent items.'}
  - {name: Sets, description: 'Distinct members, in no order.'}
  - {name: Sorted sets, description: 'Distinct members, in the order of their scores.'}
  - {name: Streams, description: 'Logs of entries, with consumer groups.'}
  - {name: Bitmaps, description: 'Strings, read and written by the bit.'}
  - {name: HyperLogLogs, description: 'Estimates of distinct members, in 12 KB.'}
  - {name: Geo, description: Sorted sets of positions.}
  - name: JSON
    description: >-
      Documents that keep their types. The body is the document, so options go in the query.
  - {name: Vector sets, description: Nearest neighbours.}
  - {name: Messages, description: 'Channels, and changes of keys.'}
  - {name: Batches, description: Several requests at once.}
  - {name: Redis, description: "Redis's commands, over the Upstash REST protocol."}
  - {name: Server, description: 'Health, metrics and administration.'}

paths:
  /keys:
    parameters: [{$ref: '#/components/parameters/Encoding'}]
    get:
      operationId: listKeys
      tags: [Keys]
      summary: List keys
      x-keywords: SCAN, KEYS
      description: 'A page may be short, or empty, before the end: follow `next` until it is null.'
      x-complexity: O(limit) a page; with a filter, up to O(keys)
      parameters:
        - {name: match, in: query, schema: {type: string}, example: 'user:*', description: A glob.}
        - name: type
          in: query
          schema: {type: string, enum: [string, hash, list, set, zset, stream, json, vector]}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page of keys, in no order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/KeyPage'}
              example: {keys: [{key: 'user:42', type: hash}], next: null}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteKeys
      tags: [Keys]
      summary: Delete the keys that match
      x-keywords: FLUSHALL, FLUSHDB, clear, invalidate
      x-complexity: O(keys), in slices
      parameters:
        - name: match
          in: query
          schema: {type: string}
          example: cache:*
          description: A glob. A bare `*` is a 400.
        - {name: all, in: query, schema: {type: boolean}, description: Delete everything.}
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /key/{key}:
    parameters:
      - $ref: '#/components/parameters/Key'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: describeKey
      tags: [Keys]
      summary: Describe a key
      x-keywords: TYPE, EXISTS, TTL, PTTL, MEMORY USAGE
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: What the key holds.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/KeyInfo'}
              example:
                key: page:home
                type: string
                encoding: embstr
                size: 7
                bytes: 64
                ttl: null
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteKey
      tags: [Keys]
      summary: Delete a key of any type
      x-keywords: DEL, UNLINK
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - {name: if_value, in: query, schema: {type: string}, description: Only if it is a string with this value.}
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /key/{key}/ttl:
    parameters:
      - $ref: '#/components/parameters/Key'
      - $ref: '#/components/parameters/Encoding'
    put:
      operationId: setTtl
      tags: [Keys]
      summary: Set a time to live
      x-keywords: EXPIRE, PEXPIRE, EXPIREAT, expiry, expiration, timeout
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json:
            schema:
              title: SetTtl
              type: object
              properties:
                ttl: {$ref: '#/components/schemas/Seconds', description: From now; above 0.}
                expire_at:
                  $ref: '#/components/schemas/Seconds'
                  description: Or a moment, since 1970.
                if_value:
                  $ref: '#/components/schemas/Value'
                  description: Only if this is the current value; otherwise a 412.
            example: {ttl: 60}
      responses:
        '200':
          description: The seconds left, or null for a key that stays.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TimeToLive'}
              example: {ttl: 60}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: clearTtl
      tags: [Keys]
      summary: Make a key stay
      x-keywords: PERSIST, never expire
      x-complexity: O(1)
      parameters:
        - name: if_value
          in: query
          schema: {type: string}
          description: Only if this is the current value; otherwise a 412.
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200':
          description: The seconds left, or null for a key that stays.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TimeToLive'}
              example: {ttl: null}
        default: {$ref: '#/components/responses/Problem'}

  /key/{key}/rename:
    parameters:
      - $ref: '#/components/parameters/Key'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: renameKey
      tags: [Keys]
      summary: Rename a key
      x-keywords: RENAME, RENAMENX, move
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: RenameKey
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [to]
              properties:
                to: {$ref: '#/components/schemas/Bytes', description: The new key.}
                overwrite:
                  type: boolean
                  default: false
                  description: Replace what is there, instead of a 409.
            example: {to: 'page:index'}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /key/{key}/copy:
    parameters:
      - $ref: '#/components/parameters/Key'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: copyKey
      tags: [Keys]
      summary: Copy a key
      x-keywords: COPY, duplicate
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: CopyKey
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [to]
              properties:
                to: {$ref: '#/components/schemas/Bytes', description: The new key.}
                overwrite:
                  type: boolean
                  default: false
                  description: Replace what is there, instead of a 409.
            example: {to: 'page:start'}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /string/{key}:
    parameters:
      - $ref: '#/components/parameters/StringKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getString
      tags: [Strings]
      summary: Read a string
      x-keywords: GET, cache
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The value.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneValue'}
              example: {value: hello}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putString
      tags: [Strings]
      summary: Write a string
      x-keywords: SET, SETEX, SETNX, cache, lock, session, compare and swap
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutString
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
                if_value:
                  $ref: '#/components/schemas/Value'
                  description: Only if this is the current value; otherwise a 412.
                wait:
                  $ref: '#/components/schemas/Seconds'
                  description: >-
                    With a condition, wait this long for it to hold; then a 412. Those who wait with
                    `If-None-Match: *` are served oldest first.
            example: {value: hello, ttl: 60}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200':
          description: It is done.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Ok'}, example: {ok: true}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteString
      tags: [Strings]
      summary: Delete a string
      x-keywords: DEL, DELEX, release a lock
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - name: if_value
          in: query
          schema: {type: string}
          description: Only if this is the current value; otherwise a 412.
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /string/{key}/incr:
    parameters:
      - {name: key, in: path, required: true, schema: {type: string}, example: visits}
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: incrString
      tags: [Strings]
      summary: Add to a number
      x-keywords: INCR, INCRBY, INCRBYFLOAT, DECR, DECRBY, counter, increment, rate limit
      description: An absent key counts as 0.
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: IncrString
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}, {$ref: '#/components/schemas/Limits'}]
              properties:
                by: {type: number, default: 1, description: Negative or fractional too.}
            example: {by: 10}
      responses:
        '200': {$ref: '#/components/responses/NewNumber'}
        default: {$ref: '#/components/responses/Problem'}

  /string/{key}/append:
    parameters:
      - $ref: '#/components/parameters/StringKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: appendString
      tags: [Strings]
      summary: Append to a string
      x-keywords: APPEND
      x-complexity: O(1), amortised
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AppendString
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
            example: {value: '!'}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200': {$ref: '#/components/responses/Size'}
        default: {$ref: '#/components/responses/Problem'}

  /string/{key}/take:
    parameters:
      - $ref: '#/components/parameters/StringKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: takeString
      tags: [Strings]
      summary: Read a string and delete it
      x-keywords: GETDEL
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      responses:
        '200':
          description: The value.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneValue'}
              example: {value: hello}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: '#/components/responses/Problem'}

  /string/{key}/touch:
    parameters:
      - $ref: '#/components/parameters/StringKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: touchString
      tags: [Strings]
      summary: Read a string and renew its time to live
      x-keywords: GETEX, sliding session
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: TouchString
              type: object
              required: [ttl]
              properties:
                ttl: {$ref: '#/components/schemas/Seconds'}
            example: {ttl: 1800}
      responses:
        '200':
          description: The value.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneValue'}
              example: {value: hello}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: '#/components/responses/Problem'}

  /strings/get:
    parameters: [{$ref: '#/components/parameters/Encoding'}]
    post:
      operationId: getStrings
      tags: [Strings]
      summary: Read several strings
      x-keywords: MGET
      x-complexity: O(keys given)
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: GetStrings
              type: object
              required: [keys]
              properties:
                keys: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
            example: {keys: ['page:home', 'page:news']}
      responses:
        '200':
          description: A value for each key, or null where it is absent.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OptionalValues'}
              example: {values: ['1', null]}
        default: {$ref: '#/components/responses/Problem'}

  /strings/set:
    parameters: [{$ref: '#/components/parameters/Encoding'}]
    post:
      operationId: setStrings
      tags: [Strings]
      summary: Write several strings atomically
      x-keywords: MSET
      x-complexity: O(keys given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: SetStrings
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [values]
              properties:
                values:
                  type: object
                  additionalProperties: {$ref: '#/components/schemas/Value'}
                  description: By key.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {values: {'page:home': Welcome, 'page:help': Ask us}}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /hash/{key}:
    parameters:
      - $ref: '#/components/parameters/HashKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getHash
      tags: [Hashes]
      summary: Read a hash
      x-keywords: HGETALL, HMGET, HSCAN, HLEN, HKEYS, HVALS
      x-complexity: O(fields returned)
      parameters:
        - name: field
          in: query
          schema: {type: array, items: {type: string}}
          description: Only these fields.
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of fields.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/HashPage'}
              example: {fields: {name: Ana, age: '31'}, size: 2, next: null}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putHash
      tags: [Hashes]
      summary: Replace a hash
      x-keywords: HMSET, object
      x-complexity: O(fields given)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutHash
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [fields]
              properties:
                fields: {type: object, additionalProperties: {$ref: '#/components/schemas/Value'}}
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {fields: {name: Ana, age: 31}}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: patchHash
      tags: [Hashes]
      summary: Write or remove some fields
      x-keywords: HSET, HDEL
      x-complexity: O(fields given)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PatchHash
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [fields]
              properties:
                fields:
                  type: object
                  additionalProperties:
                    oneOf: [{$ref: '#/components/schemas/Value'}, {type: 'null'}]
                  description: A null removes the field.
            example: {fields: {age: 32, nickname: null}}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteHash
      tags: [Hashes]
      summary: Delete a hash
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /hash/{key}/{field}:
    parameters:
      - $ref: '#/components/parameters/HashKey'
      - $ref: '#/components/parameters/Field'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getField
      tags: [Hashes]
      summary: Read a field
      x-keywords: HGET, HEXISTS
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The value.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneValue'}
              example: {value: Ana}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putField
      tags: [Hashes]
      summary: Write a field
      x-keywords: HSET, HSETNX, HSETEX, HEXPIRE
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutField
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
                field_ttl:
                  $ref: '#/components/schemas/Seconds'
                  description: The time to live of this field alone.
                keep_ttl: {type: boolean, default: false, description: "Keep the field's time to live."}
                if_value:
                  $ref: '#/components/schemas/Value'
                  description: Only if this is the current value; otherwise a 412.
            example: {value: Ana}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200':
          description: How many of the members are new.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Added'}, example: {added: 1}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeField
      tags: [Hashes]
      summary: Remove a field
      x-keywords: HDEL
      x-complexity: O(1)
      parameters:
        - name: if_value
          in: query
          schema: {type: string}
          description: Only if this is the current value; otherwise a 412.
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /hash/{key}/incr:
    parameters:
      - $ref: '#/components/parameters/HashKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: incrField
      tags: [Hashes]
      summary: Add to a number in a field
      x-keywords: HINCRBY, HINCRBYFLOAT, counter, increment
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: IncrField
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}, {$ref: '#/components/schemas/Limits'}]
              required: [field]
              properties:
                field: {$ref: '#/components/schemas/Bytes'}
                by: {type: number, default: 1, description: Negative or fractional too.}
            example: {field: visits, by: 10}
      responses:
        '200': {$ref: '#/components/responses/NewNumber'}
        default: {$ref: '#/components/responses/Problem'}

  /hash/{key}/touch:
    parameters:
      - $ref: '#/components/parameters/HashKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: touchHash
      tags: [Hashes]
      summary: Read a hash and renew its time to live
      x-keywords: sliding session
      x-complexity: O(fields returned)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: TouchHash
              type: object
              required: [ttl]
              properties:
                ttl: {$ref: '#/components/schemas/Seconds'}
                field:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: Only these fields.
                limit: {type: integer, minimum: 1}
                cursor: {type: string}
            example: {ttl: 1800}
      responses:
        '200':
          description: A page of fields.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/HashPage'}
              example: {fields: {name: Ana, age: '31'}, size: 2, next: null}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getList
      tags: [Lists]
      summary: Read a range of a list
      x-keywords: LRANGE, LLEN
      x-complexity: O(elements returned), plus O(n) blocks to reach the middle
      parameters:
        - name: start
          in: query
          schema: {type: integer}
          description: The first index. Negative counts from the end.
        - name: stop
          in: query
          schema: {type: integer}
          description: The last index, included. Lifts the default limit.
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of elements.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ListPage'}
              example: {values: [j1, j2], size: 2, next: null}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteList
      tags: [Lists]
      summary: Delete a list
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/{index}:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - name: index
        in: path
        required: true
        schema: {type: integer}
        example: 0
        description: Negative counts from the end.
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getElement
      tags: [Lists]
      summary: Read an element
      x-keywords: LINDEX
      x-complexity: O(1) at the ends, O(n) in the middle
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The value.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneValue'}
              example: {value: j1}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putElement
      tags: [Lists]
      summary: Replace an element
      x-keywords: LSET
      x-complexity: O(1) at the ends, O(n) in the middle
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutElement
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
            example: {value: j1}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/push:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: pushList
      tags: [Lists]
      summary: Push onto an end
      x-keywords: LPUSH, RPUSH, queue, enqueue, stack, job
      x-complexity: O(values given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: PushList
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                value: {$ref: '#/components/schemas/Value'}
                values:
                  type: array
                  items: {$ref: '#/components/schemas/Value'}
                  description: Or several, pushed one by one.
                side: {type: string, enum: [left, right], default: right}
                max_len:
                  type: integer
                  minimum: 1
                  description: Drop from the other end beyond this length.
            example: {values: [j1, j2], max_len: 100}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200':
          description: The length afterwards, and how many elements `max_len` dropped.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pushed'}
              example: {size: 2, dropped: 0}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/pop:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: popList
      tags: [Lists]
      summary: Take from an end
      x-keywords: LPOP, RPOP, BLPOP, BRPOP, LMOVE, BLMOVE, LMPOP, queue, dequeue, job
      x-complexity: O(count)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: PopList
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                side: {type: string, enum: [left, right], default: left}
                count: {type: integer, minimum: 1, default: 1}
                wait:
                  $ref: '#/components/schemas/Seconds'
                  description: Block for at most this long while there is nothing.
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: More keys, tried in order after this one.
                move_to:
                  $ref: '#/components/schemas/Bytes'
                  description: Push what is taken onto this list, atomically.
                move_side: {type: string, enum: [left, right], default: right}
            example: {wait: 5}
      responses:
        '200':
          description: What was taken and from which key. `values` is empty if there was nothing.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PoppedValues'}
              example: {key: jobs, values: [j1]}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/pop/{side}:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - name: side
        in: path
        required: true
        schema: {type: string, enum: [left, right]}
        example: left
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: popListEvents
      tags: [Lists]
      summary: Take from an end, as events
      x-keywords: BLPOP, queue, worker
      description: 'A 406 without `Accept: text/event-stream`.'
      x-complexity: O(1) an element
      parameters:
        - name: count
          in: query
          schema: {type: string, default: '1'}
          description: How many items to deliver before closing, or `all` to stay open.
        - name: wait
          in: query
          schema: {$ref: '#/components/schemas/Seconds'}
          description: Block for at most this long while there is nothing.
        - name: with
          in: query
          schema: {type: array, items: {type: string}}
          description: More keys, tried in order after this one.
        - name: move_to
          in: query
          schema: {type: string}
          description: Push what is taken onto this list, atomically.
        - {name: move_side, in: query, schema: {type: string, enum: [left, right], default: right}}
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: An event for each element.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/PoppedValue'}
              example: {key: jobs, value: j1}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/trim:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: trimList
      tags: [Lists]
      summary: Keep only a range
      x-keywords: LTRIM
      description: At least one bound is needed. A negative index counts from the end.
      x-complexity: O(elements dropped)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: TrimList
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                start: {type: integer, description: The first index kept.}
                stop: {type: integer, description: The last index kept.}
            example: {start: 0, stop: 99}
      responses:
        '200': {$ref: '#/components/responses/Size'}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/remove:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: removeElements
      tags: [Lists]
      summary: Remove elements by value
      x-keywords: LREM
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: RemoveElements
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
                count:
                  type: integer
                  default: 1
                  description: From the left; negative from the right; 0 for all that are equal.
            example: {value: j1}
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /list/{key}/insert:
    parameters:
      - $ref: '#/components/parameters/ListKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: insertElement
      tags: [Lists]
      summary: Insert beside a value
      x-keywords: LINSERT
      description: Give `before` or `after`. A 404 if no element has that value.
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: InsertElement
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
                before: {$ref: '#/components/schemas/Value'}
                after: {$ref: '#/components/schemas/Value'}
            example: {value: j0, before: j1}
      responses:
        '200': {$ref: '#/components/responses/Size'}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getSet
      tags: [Sets]
      summary: Read a set
      x-keywords: SMEMBERS, SSCAN, SCARD
      x-complexity: O(members returned)
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of members, in no order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SetPage'}
              example: {members: [ana, ben], size: 2, next: null}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSet
      tags: [Sets]
      summary: Delete a set
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/{member}:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Member'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getSetMember
      tags: [Sets]
      summary: Test for a member
      x-keywords: SISMEMBER
      description: A 404 if it is not in the set.
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The member is there.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OneMember'}
              example: {member: ana}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putSetMember
      tags: [Sets]
      summary: Add a member
      x-keywords: SADD, like, tag
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        content:
          application/json: {schema: {$ref: '#/components/schemas/Expiry'}, example: {}}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeSetMember
      tags: [Sets]
      summary: Remove a member
      x-keywords: SREM
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/add:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: addSetMembers
      tags: [Sets]
      summary: Add members
      x-keywords: SADD
      x-complexity: O(members given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AddSetMembers
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [members]
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
            example: {members: [ana, ben]}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/remove:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: removeSetMembers
      tags: [Sets]
      summary: Remove members
      x-keywords: SREM
      x-complexity: O(members given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: RemoveSetMembers
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [members]
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
            example: {members: [ana, ben]}
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/contains:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: containsSetMembers
      tags: [Sets]
      summary: Test for several members
      x-keywords: SMISMEMBER
      x-complexity: O(members given)
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: ContainsSetMembers
              type: object
              required: [members]
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
            example: {members: [ana, ben]}
      responses:
        '200':
          description: An answer for each member, in order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Contains'}
              example: {contains: [true, false]}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/pop:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: popSet
      tags: [Sets]
      summary: Take random members
      x-keywords: SPOP
      x-complexity: O(count)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: PopSet
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                count: {type: integer, minimum: 1, default: 1}
            example: {count: 2}
      responses:
        '200':
          description: The members.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Members'}
              example: {members: [ana, ben]}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/sample:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: sampleSet
      tags: [Sets]
      summary: Read random members
      x-keywords: SRANDMEMBER
      x-complexity: O(count)
      requestBody:
        content:
          application/json:
            schema:
              title: SampleSet
              type: object
              properties:
                count: {type: integer, minimum: 1, default: 1}
                repeat:
                  type: boolean
                  default: false
                  description: A member may be drawn more than once.
            example: {count: 2}
      responses:
        '200':
          description: The members.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Members'}
              example: {members: [ana, ben]}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/inter:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: interSets
      tags: [Sets]
      summary: Intersect sets
      x-keywords: SINTER, SINTERSTORE, SINTERCARD
      x-complexity: O(smallest × keys)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: InterSets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: [followers]}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedSet'}
              example: {members: [ana], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/union:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: unionSets
      tags: [Sets]
      summary: Unite sets
      x-keywords: SUNION, SUNIONSTORE
      x-complexity: O(all members)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: UnionSets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: [followers]}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedSet'}
              example: {members: [ana], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /set/{key}/diff:
    parameters:
      - $ref: '#/components/parameters/SetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: diffSets
      tags: [Sets]
      summary: Subtract sets
      x-keywords: SDIFF, SDIFFSTORE
      x-complexity: O(all members)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: DiffSets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: [followers]}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedSet'}
              example: {members: [ana], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getZset
      tags: [Sorted sets]
      summary: Read a range of a sorted set
      x-keywords: ZRANGE, ZREVRANGE, ZRANGEBYSCORE, ZRANGEBYLEX, ZCARD, leaderboard, ranking, top, autocomplete
      description: >-
        A range is of ranks, of scores, of text or a prefix: one kind at a time. Bounds include,
        unless `min_exclusive` or `max_exclusive`, and do not swap under `desc`.
      x-complexity: O(log n + members returned)
      parameters:
        - name: start
          in: query
          schema: {type: integer}
          description: The first rank. Negative counts from the end.
        - {name: stop, in: query, schema: {type: integer}, description: 'The last rank, included.'}
        - name: min
          in: query
          schema: {$ref: '#/components/schemas/Score'}
          description: The lowest score.
        - name: max
          in: query
          schema: {$ref: '#/components/schemas/Score'}
          description: The highest score.
        - name: min_lex
          in: query
          schema: {type: string}
          description: The first member, among equal scores.
        - name: max_lex
          in: query
          schema: {type: string}
          description: The last member, among equal scores.
        - name: prefix
          in: query
          schema: {type: string}
          description: Members that begin so, among equal scores.
        - {name: min_exclusive, in: query, schema: {type: boolean}}
        - {name: max_exclusive, in: query, schema: {type: boolean}}
        - name: order
          in: query
          schema: {type: string, enum: [asc, desc], default: asc}
          example: desc
        - name: offset
          in: query
          schema: {type: integer, minimum: 0}
          description: Skip this many of the range.
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of members, in order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ZsetPage'}
              example: {members: [{member: ana, score: 3100}], size: 1, next: null}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteZset
      tags: [Sorted sets]
      summary: Delete a sorted set
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/{member}:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Member'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getZsetMember
      tags: [Sorted sets]
      summary: Read a member's score and rank
      x-keywords: ZSCORE, ZRANK, ZREVRANK, leaderboard
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: >-
            A member, with its places from the lowest and from the highest score, both from 0.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Ranked'}
              example: {member: ana, score: 3100, rank: 0, rank_desc: 2}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putZsetMember
      tags: [Sorted sets]
      summary: Set a member's score
      x-keywords: ZADD, leaderboard
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutZsetMember
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [score]
              properties:
                score: {$ref: '#/components/schemas/Score'}
                only:
                  type: string
                  enum: [new, existing, greater, less]
                  description: >-
                    Write only new members, only existing ones, or only scores that rise or fall.
            example: {score: 3100}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeZsetMember
      tags: [Sorted sets]
      summary: Remove a member
      x-keywords: ZREM
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/add:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: addZsetMembers
      tags: [Sorted sets]
      summary: Set several scores
      x-keywords: ZADD, leaderboard
      x-complexity: O(log n) a member
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AddZsetMembers
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [members]
              properties:
                members:
                  type: array
                  items:
                    type: object
                    required: [member, score]
                    properties:
                      member: {$ref: '#/components/schemas/Value'}
                      score: {$ref: '#/components/schemas/Score'}
                only:
                  type: string
                  enum: [new, existing, greater, less]
                  description: >-
                    Write only new members, only existing ones, or only scores that rise or fall.
            example: {members: [{member: ana, score: 3100}]}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/incr:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: incrZsetMember
      tags: [Sorted sets]
      summary: Add to a score
      x-keywords: ZINCRBY, leaderboard, increment
      x-complexity: O(log n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: IncrZsetMember
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}, {$ref: '#/components/schemas/Limits'}]
              required: [member]
              properties:
                member: {$ref: '#/components/schemas/Value'}
                by: {$ref: '#/components/schemas/Score', description: '1 unless given.'}
            example: {member: ben, by: 300}
      responses:
        '200':
          description: A member and its score.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Scored'}
              example: {member: ben, score: 3200}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/remove:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: removeZsetMembers
      tags: [Sorted sets]
      summary: Remove members, or a range
      x-keywords: ZREM, ZREMRANGEBYSCORE, ZREMRANGEBYRANK, ZREMRANGEBYLEX
      description: Give `members`, or a range as for reading.
      x-complexity: O(log n) a member
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: RemoveZsetMembers
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
                start: {type: integer, description: The first rank. Negative counts from the end.}
                stop: {type: integer, description: 'The last rank, included.'}
                min: {$ref: '#/components/schemas/Score', description: The lowest score.}
                max: {$ref: '#/components/schemas/Score', description: The highest score.}
                min_lex:
                  $ref: '#/components/schemas/Bytes'
                  description: The first member, among equal scores.
                max_lex:
                  $ref: '#/components/schemas/Bytes'
                  description: The last member, among equal scores.
                prefix:
                  $ref: '#/components/schemas/Bytes'
                  description: Members that begin so, among equal scores.
                min_exclusive: {type: boolean}
                max_exclusive: {type: boolean}
                order: {type: string, enum: [asc, desc], default: asc}
            example: {max: 1000}
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/count:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: countZset
      tags: [Sorted sets]
      summary: Count members, or a range
      x-keywords: ZCOUNT, ZLEXCOUNT, rate limit
      description: Give `members` to count those present, or a range as for reading.
      x-complexity: O(log n)
      requestBody:
        content:
          application/json:
            schema:
              title: CountZset
              type: object
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
                start: {type: integer, description: The first rank. Negative counts from the end.}
                stop: {type: integer, description: 'The last rank, included.'}
                min: {$ref: '#/components/schemas/Score', description: The lowest score.}
                max: {$ref: '#/components/schemas/Score', description: The highest score.}
                min_lex:
                  $ref: '#/components/schemas/Bytes'
                  description: The first member, among equal scores.
                max_lex:
                  $ref: '#/components/schemas/Bytes'
                  description: The last member, among equal scores.
                prefix:
                  $ref: '#/components/schemas/Bytes'
                  description: Members that begin so, among equal scores.
                min_exclusive: {type: boolean}
                max_exclusive: {type: boolean}
                order: {type: string, enum: [asc, desc], default: asc}
            example: {min: 3000}
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/pop:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: popZset
      tags: [Sorted sets]
      summary: Take the lowest or the highest
      x-keywords: ZPOPMIN, ZPOPMAX, BZPOPMIN, BZPOPMAX, ZMPOP, priority queue
      x-complexity: O(log n) a member
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: PopZset
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                side: {type: string, enum: [min, max], default: min}
                count: {type: integer, minimum: 1, default: 1}
                wait:
                  $ref: '#/components/schemas/Seconds'
                  description: Block for at most this long while there is nothing.
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: More keys, tried in order after this one.
            example: {side: max}
      responses:
        '200':
          description: What was taken and from which key. `members` is empty if there was nothing.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PoppedMembers'}
              example: {key: board, members: [{member: ana, score: 3100}]}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/pop/{side}:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - name: side
        in: path
        required: true
        schema: {type: string, enum: [min, max]}
        example: min
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: popZsetEvents
      tags: [Sorted sets]
      summary: Take the lowest or the highest, as events
      description: 'A 406 without `Accept: text/event-stream`.'
      x-complexity: O(log n) a member
      parameters:
        - name: count
          in: query
          schema: {type: string, default: '1'}
          description: How many items to deliver before closing, or `all` to stay open.
        - name: wait
          in: query
          schema: {$ref: '#/components/schemas/Seconds'}
          description: Block for at most this long while there is nothing.
        - name: with
          in: query
          schema: {type: array, items: {type: string}}
          description: More keys, tried in order after this one.
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: An event for each member.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/PoppedMember'}
              example: {key: board, member: ana, score: 3100}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/inter:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: interZsets
      tags: [Sorted sets]
      summary: Intersect sorted sets
      x-keywords: ZINTER, ZINTERSTORE
      x-complexity: O(smallest × keys + r log r) for r results
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: InterZsets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                weights:
                  type: array
                  items: {type: number}
                  description: A factor for each key, this one first.
                aggregate: {type: string, enum: [sum, min, max], default: sum}
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['board:old']}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedZset'}
              example: {members: [{member: ana, score: 3100}], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/union:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: unionZsets
      tags: [Sorted sets]
      summary: Unite sorted sets
      x-keywords: ZUNION, ZUNIONSTORE
      x-complexity: O(all members + r log r) for r results
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: UnionZsets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                weights:
                  type: array
                  items: {type: number}
                  description: A factor for each key, this one first.
                aggregate: {type: string, enum: [sum, min, max], default: sum}
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['board:old']}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedZset'}
              example: {members: [{member: ana, score: 3100}], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /zset/{key}/diff:
    parameters:
      - $ref: '#/components/parameters/ZsetKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: diffZsets
      tags: [Sorted sets]
      summary: Subtract sorted sets
      x-keywords: ZDIFF, ZDIFFSTORE
      x-complexity: O(all members + r log r) for r results
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: DiffZsets
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['board:old']}
      responses:
        '200':
          description: The result; with `store`, only its size.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CombinedZset'}
              example: {members: [{member: ana, score: 3100}], size: 1}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: addEntry
      tags: [Streams]
      summary: Append an entry
      x-keywords: XADD, queue, job, event log
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AddEntry
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [fields]
              properties:
                fields: {type: object, additionalProperties: {$ref: '#/components/schemas/Value'}}
                id: {$ref: '#/components/schemas/EntryId', description: Generated unless given.}
                max_len:
                  type: integer
                  minimum: 0
                  description: Drop the oldest beyond this length.
                delay:
                  $ref: '#/components/schemas/Seconds'
                  description: >-
                    Groups hold the entry back for this long, up to 10 years. It is stored at once,
                    with its due time in the field `$due`, in seconds since 1970.
            example: {fields: {item: tea}, id: '1800000000000-0'}
      responses:
        '200':
          description: The ID of the new entry.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/NewEntry'}
              example: {id: '1800000000000-0'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: readStream
      tags: [Streams]
      summary: Read or follow a stream
      x-keywords: XRANGE, XREVRANGE, XREAD, XLEN, tail
      description: >-
        With `group` it reads as a consumer, 10 entries by default, and needs the `write` role.
        `Accept: text/event-stream` follows the stream. `wait` is then the longest silence, and
        `limit` is the most entries to send or, with `group`, to leave unacknowledged.
      x-complexity: O(log n + entries returned)
      parameters:
        - name: after
          in: query
          schema: {type: string}
          description: An ID, excluded, or `$` for new entries only.
        - {name: before, in: query, schema: {type: string}, description: 'An ID, excluded.'}
        - {name: order, in: query, schema: {type: string, enum: [asc, desc], default: asc}}
        - name: wait
          in: query
          schema: {$ref: '#/components/schemas/Seconds'}
          description: Block for at most this long while there is nothing.
        - {name: group, in: query, schema: {type: string}}
        - name: consumer
          in: query
          schema: {type: string}
          description: '`default` unless given.'
        - name: pending
          in: query
          schema: {type: boolean}
          description: Re-read the consumer's own pending entries.
        - name: claim_after
          in: query
          schema: {$ref: '#/components/schemas/Seconds'}
          description: Take over entries that have been idle this long.
        - name: max_deliveries
          in: query
          schema: {type: integer, minimum: 1}
          description: Move an entry delivered this often to `dead_letter`.
        - name: dead_letter
          in: query
          schema: {type: string}
          description: A stream for poison entries.
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/LastEventId'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of entries or, with `group`, the entries delivered.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/StreamRead'}
              example:
                entries: [{id: '1800000000000-0', fields: {item: tea}}]
                size: 1
                next: null
                last_id: '1800000000000-0'
            text/event-stream:
              schema: {$ref: '#/components/schemas/Entry'}
              example: {id: '1800000000000-0', fields: {item: tea}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteStream
      tags: [Streams]
      summary: Delete a stream
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/entries/{id}:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - name: id
        in: path
        required: true
        schema: {$ref: '#/components/schemas/EntryId'}
        example: '1800000000000-0'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getEntry
      tags: [Streams]
      summary: Read an entry
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: An entry.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Entry'}
              example: {id: '1800000000000-0', fields: {item: tea}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeEntry
      tags: [Streams]
      summary: Remove an entry
      description: It cancels an entry that is delayed or unread.
      x-keywords: XDEL
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/trim:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: trimStream
      tags: [Streams]
      summary: Drop the oldest entries
      x-keywords: XTRIM
      x-complexity: O(entries dropped)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: TrimStream
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                max_len: {type: integer, minimum: 0, description: Keep this many.}
                min_id:
                  $ref: '#/components/schemas/EntryId'
                  description: Or keep from this ID on.
            example: {max_len: 1000}
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: listGroups
      tags: [Streams]
      summary: List the consumer groups
      x-keywords: XINFO GROUPS
      x-complexity: O(groups)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The stream's groups.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Groups'}
              example:
                groups:
                  - group: workers
                    consumers: 2
                    pending: 1
                    delayed: 0
                    last_id: '1800000000000-0'
                    lag: 0
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getGroup
      tags: [Streams]
      summary: Describe a consumer group
      x-complexity: O(groups)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A consumer group.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Group'}
              example:
                group: workers
                consumers: 2
                pending: 1
                delayed: 0
                last_id: '1800000000000-0'
                lag: 0
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putGroup
      tags: [Streams]
      summary: Create a consumer group
      x-keywords: XGROUP CREATE
      description: It creates the stream too. A repeat changes nothing.
      x-complexity: O(1); for a start inside the stream, O(entries after it)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: PutGroup
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                start:
                  type: string
                  default: '0'
                  description: Deliver what follows this ID; `$` for new entries only.
            example: {start: $}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeGroup
      tags: [Streams]
      summary: Remove a consumer group
      x-keywords: XGROUP DESTROY
      x-complexity: O(pending entries + entries that wait to be deleted)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}/read:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: readGroup
      tags: [Streams]
      summary: Read as a consumer
      x-keywords: XREADGROUP, XAUTOCLAIM, queue, job, worker, dead letter
      x-complexity: O(log n + entries returned)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: ReadGroup
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                consumer:
                  $ref: '#/components/schemas/Bytes'
                  description: '`default` unless given.'
                pending: {type: boolean, description: Re-read the consumer's own pending entries.}
                claim_after:
                  $ref: '#/components/schemas/Seconds'
                  description: Take over entries that have been idle this long.
                max_deliveries:
                  type: integer
                  minimum: 1
                  description: Move an entry delivered this often to `dead_letter`.
                dead_letter:
                  $ref: '#/components/schemas/Bytes'
                  description: A stream for poison entries.
                ack:
                  type: array
                  items: {$ref: '#/components/schemas/EntryId'}
                  description: >-
                    First acknowledge those of these that the consumer still holds. That stands even
                    if the wait then times out.
                delete:
                  type: boolean
                  description: >-
                    Delete what this read acknowledges or dead-letters, as soon as no other group
                    needs it.
                limit: {type: integer, minimum: 1, default: 10}
                wait:
                  $ref: '#/components/schemas/Seconds'
                  description: Block for at most this long while there is nothing.
            example: {consumer: w1, wait: 5}
      responses:
        '200':
          description: Entries that are now pending for the consumer.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GroupEntries'}
              example:
                entries: [{id: '1800000000000-0', fields: {item: tea}, deliveries: 1}]
                lost: []
                skipped: 0
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}/ack:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: ackEntries
      tags: [Streams]
      summary: Acknowledge entries
      x-keywords: XACK, queue, job
      x-complexity: O(log n) an entry
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AckEntries
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [ids]
              properties:
                ids: {type: array, items: {$ref: '#/components/schemas/EntryId'}}
                consumer:
                  $ref: '#/components/schemas/Bytes'
                  description: Acknowledge only what this consumer still holds.
                delete:
                  type: boolean
                  description: Delete each entry too, as soon as no other group needs it.
            example: {consumer: w1, ids: ['1800000000000-0']}
      responses:
        '200':
          description: How many of the entries were pending.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Acked'}, example: {acked: 1}}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}/extend:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: extendEntries
      tags: [Streams]
      summary: Keep entries for longer
      description: It restarts their idle time, so that `claim_after` leaves them, and counts no delivery.
      x-keywords: XCLAIM, heartbeat, lease, job
      x-complexity: O(log n) an entry
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: ExtendEntries
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [ids]
              properties:
                ids: {type: array, items: {$ref: '#/components/schemas/EntryId'}}
                consumer:
                  $ref: '#/components/schemas/Bytes'
                  description: '`default` unless given.'
            example: {consumer: w1, ids: ['1800000000000-0']}
      responses:
        '200':
          description: How many of the entries the consumer still held.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Extended'}
              example: {extended: 1}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}/nack:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: nackEntries
      tags: [Streams]
      summary: Give entries back
      description: Any reader of the group gets them again after the delay.
      x-keywords: XNACK, retry, backoff, release, job
      x-complexity: O(log n) an entry
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: NackEntries
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [ids]
              properties:
                ids: {type: array, items: {$ref: '#/components/schemas/EntryId'}}
                consumer:
                  $ref: '#/components/schemas/Bytes'
                  description: '`default` unless given.'
                delay:
                  $ref: '#/components/schemas/Seconds'
                  description: 0 unless given, and up to 10 years.
            example: {consumer: w1, ids: ['1800000000000-0'], delay: 30}
      responses:
        '200':
          description: How many of the entries the consumer still held.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Released'}
              example: {released: 1}
        default: {$ref: '#/components/responses/Problem'}

  /stream/{key}/groups/{group}/pending:
    parameters:
      - $ref: '#/components/parameters/StreamKey'
      - $ref: '#/components/parameters/Group'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: listPending
      tags: [Streams]
      summary: List unacknowledged entries
      x-keywords: XPENDING
      x-complexity: O(log n + entries returned)
      parameters:
        - {name: consumer, in: query, schema: {type: string}, description: Only this consumer's.}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of the entries that a consumer holds or that are delayed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PendingPage'}
              example:
                pending: [{id: '1800000000000-0', consumer: w1, idle: 1.5, deliveries: 1}]
                size: 1
                next: null
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getBitmap
      tags: [Bitmaps]
      summary: Count the bits
      x-keywords: BITCOUNT, BITPOS
      x-complexity: O(n)
      parameters:
        - {name: start, in: query, schema: {type: integer}, description: The first bit offset.}
        - name: stop
          in: query
          schema: {type: integer}
          description: The last bit offset, included.
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: How many bits are set, and the offsets of the first 1 and the first 0.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BitSummary'}
              example: {count: 2, first_set: 7, first_clear: 0}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteBitmap
      tags: [Bitmaps]
      summary: Delete a bitmap
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}/{offset}:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - name: offset
        in: path
        required: true
        schema: {type: integer, minimum: 0, maximum: 4294967295}
        example: 7
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getBit
      tags: [Bitmaps]
      summary: Read a bit
      x-keywords: GETBIT
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The bit.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Bit'}, example: {bit: 1}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putBit
      tags: [Bitmaps]
      summary: Write a bit
      x-keywords: SETBIT, flag
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutBit
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [bit]
              properties:
                bit: {type: integer, enum: [0, 1]}
            example: {bit: 1}
      responses:
        '200':
          description: What the bit was.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PreviousBit'}
              example: {previous: 0}
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}/and:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: andBitmaps
      tags: [Bitmaps]
      summary: Combine bitmaps with AND
      x-keywords: BITOP
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: AndBitmaps
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['online:yesterday']}
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}/or:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: orBitmaps
      tags: [Bitmaps]
      summary: Combine bitmaps with OR
      x-keywords: BITOP
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: OrBitmaps
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['online:yesterday']}
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}/xor:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: xorBitmaps
      tags: [Bitmaps]
      summary: Combine bitmaps with XOR
      x-keywords: BITOP
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: XorBitmaps
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                with:
                  type: array
                  items: {$ref: '#/components/schemas/Bytes'}
                  description: The other keys.
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {with: ['online:yesterday']}
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}

  /bitmap/{key}/not:
    parameters:
      - $ref: '#/components/parameters/BitmapKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: notBitmap
      tags: [Bitmaps]
      summary: Invert a bitmap
      x-keywords: BITOP
      x-complexity: O(n)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: NotBitmap
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              properties:
                store:
                  $ref: '#/components/schemas/Bytes'
                  description: Write the result to this key, replacing it.
                keep_ttl:
                  type: boolean
                  default: false
                  description: Keep the time to live, which replacing a value clears.
            example: {store: offline}
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}

  /hll/{key}:
    parameters:
      - $ref: '#/components/parameters/HllKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: countHll
      tags: [HyperLogLogs]
      summary: Estimate the number of distinct members
      x-keywords: PFCOUNT, unique visitors, cardinality
      x-complexity: O(keys given)
      parameters:
        - name: with
          in: query
          schema: {type: array, items: {type: string}}
          description: Count the union with these keys.
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200': {$ref: '#/components/responses/Count'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteHll
      tags: [HyperLogLogs]
      summary: Delete a HyperLogLog
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /hll/{key}/add:
    parameters:
      - $ref: '#/components/parameters/HllKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: addHllMembers
      tags: [HyperLogLogs]
      summary: Add members
      x-keywords: PFADD
      x-complexity: O(members given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AddHllMembers
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [members]
              properties:
                members: {type: array, items: {$ref: '#/components/schemas/Value'}}
            example: {members: [ana, ben]}
      responses:
        '200':
          description: Whether the estimate may have changed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Changed'}
              example: {changed: true}
        default: {$ref: '#/components/responses/Problem'}

  /hll/{key}/merge:
    parameters:
      - $ref: '#/components/parameters/HllKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: mergeHlls
      tags: [HyperLogLogs]
      summary: Merge others into this one
      x-keywords: PFMERGE
      x-complexity: O(keys given)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: MergeHlls
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [with]
              properties:
                with: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
            example: {with: ['visitors:monday']}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /geo/{key}:
    parameters:
      - $ref: '#/components/parameters/GeoKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: searchGeo
      tags: [Geo]
      summary: Find the nearest members
      x-keywords: GEOSEARCH, GEORADIUS, nearby, radius
      description: >-
        The centre is `lon` and `lat`, or `member`. The area is `radius`, or `width` and `height`.
      x-complexity: O(log n + members examined)
      parameters:
        - name: lon
          in: query
          schema: {type: number, minimum: -180, maximum: 180}
          example: 13.405
        - name: lat
          in: query
          schema: {type: number, minimum: -85.05112878, maximum: 85.05112878}
          example: 52.52
        - {name: member, in: query, schema: {type: string}}
        - {name: radius, in: query, schema: {type: number}, example: 500}
        - {name: width, in: query, schema: {type: number}}
        - {name: height, in: query, schema: {type: number}}
        - {name: unit, in: query, schema: {type: string, enum: [m, km, mi, ft], default: m}}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: Members, nearest first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Places'}
              example:
                members: [{member: ana, lon: 13.405, lat: 52.52, distance: 0.2}]
                more: false
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteGeo
      tags: [Geo]
      summary: Delete a geo index
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /geo/{key}/{member}:
    parameters:
      - $ref: '#/components/parameters/GeoKey'
      - $ref: '#/components/parameters/Member'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getPlace
      tags: [Geo]
      summary: Read a position
      x-keywords: GEOPOS, GEODIST, distance
      x-complexity: O(1)
      parameters:
        - name: to
          in: query
          schema: {type: string}
          description: Also give the distance to this member.
        - {name: unit, in: query, schema: {type: string, enum: [m, km, mi, ft], default: m}}
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A member and its position.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Place'}
              example: {member: ana, lon: 13.405, lat: 52.52}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putPlace
      tags: [Geo]
      summary: Set a position
      x-keywords: GEOADD, location
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutPlace
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [lon, lat]
              properties:
                lon: {type: number, minimum: -180, maximum: 180}
                lat: {type: number, minimum: -85.05112878, maximum: 85.05112878}
            example: {lon: 13.405, lat: 52.52}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removePlace
      tags: [Geo]
      summary: Remove a member
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /geo/{key}/add:
    parameters:
      - $ref: '#/components/parameters/GeoKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: addPlaces
      tags: [Geo]
      summary: Set several positions
      x-keywords: GEOADD
      x-complexity: O(log n) a member
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: AddPlaces
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [members]
              properties:
                members:
                  type: array
                  items:
                    type: object
                    required: [member, lon, lat]
                    properties:
                      member: {$ref: '#/components/schemas/Value'}
                      lon: {type: number, minimum: -180, maximum: 180}
                      lat: {type: number, minimum: -85.05112878, maximum: 85.05112878}
            example: {members: [{member: ana, lon: 13.405, lat: 52.52}]}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}

  /json/{key}:
    parameters: [{$ref: '#/components/parameters/JsonKey'}]
    get:
      operationId: getJson
      tags: [JSON]
      summary: Read a document, or part of it
      x-keywords: JSON.GET
      x-complexity: O(size returned)
      parameters:
        - name: pointer
          in: query
          schema: {type: string}
          description: A part of the document, by RFC 6901.
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The value itself.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Document'}
              example: {name: Ana, address: {city: Lisbon}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putJson
      tags: [JSON]
      summary: Write a document, or part of it
      x-keywords: JSON.SET
      x-complexity: O(size given)
      parameters:
        - name: pointer
          in: query
          schema: {type: string}
          description: A part of the document, by RFC 6901.
        - name: keep_ttl
          in: query
          schema: {type: boolean, default: false}
          description: Keep the time to live, which replacing a value clears.
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Document'}
            example: {name: Ana, address: {city: Lisbon}}
      responses:
        '200':
          description: It is done.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Ok'}, example: {ok: true}}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: patchJson
      tags: [JSON]
      summary: Patch a document
      x-keywords: JSON.MERGE
      description: >-
        JSON Patch or merge patch, by the media type; otherwise an array is the first and an object
        the second. All or nothing.
      x-complexity: O(size of the patch)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Document'}
            example: {address: {city: Porto}}
          application/json-patch+json:
            schema: {type: array, items: {type: object, additionalProperties: true}}
          application/merge-patch+json: {schema: {$ref: '#/components/schemas/Document'}}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteJson
      tags: [JSON]
      summary: Delete a document, or part of it
      x-keywords: JSON.DEL
      x-complexity: O(size deleted)
      parameters:
        - name: pointer
          in: query
          schema: {type: string}
          description: A part of the document, by RFC 6901.
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /json/{key}/query:
    parameters: [{$ref: '#/components/parameters/JsonKey'}]
    post:
      operationId: queryJson
      tags: [JSON]
      summary: Select with JSONPath
      x-complexity: O(size of the document)
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: QueryJson
              type: object
              required: [path]
              properties:
                path: {type: string, description: By RFC 9535.}
            example: {path: $..city}
      responses:
        '200':
          description: The values that the path selects.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Documents'}
              example: {values: [Lisbon]}
        default: {$ref: '#/components/responses/Problem'}

  /json/{key}/incr:
    parameters: [{$ref: '#/components/parameters/JsonKey'}]
    post:
      operationId: incrJson
      tags: [JSON]
      summary: Add to a number in a document
      x-keywords: JSON.NUMINCRBY, counter, increment
      x-complexity: O(depth)
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema:
              title: IncrJson
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}, {$ref: '#/components/schemas/Limits'}]
              properties:
                pointer: {type: string, description: 'A part of the document, by RFC 6901.'}
                by: {type: number, default: 1, description: Negative or fractional too.}
            example: {pointer: /visits, by: 10}
      responses:
        '200': {$ref: '#/components/responses/NewNumber'}
        default: {$ref: '#/components/responses/Problem'}

  /vector/{key}:
    parameters:
      - $ref: '#/components/parameters/VectorKey'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: listVectors
      tags: [Vector sets]
      summary: List a vector set's members
      x-keywords: VRANGE, VCARD
      x-complexity: O(log n + members returned)
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A page of members, in order of name.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SetPage'}
              example: {members: [ana, ben], size: 2, next: null}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteVector
      tags: [Vector sets]
      summary: Delete a vector set
      x-complexity: O(1), and O(n) to free it outside the lock
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Problem'}

  /vector/{key}/{member}:
    parameters:
      - $ref: '#/components/parameters/VectorKey'
      - $ref: '#/components/parameters/Member'
      - $ref: '#/components/parameters/Encoding'
    get:
      operationId: getVector
      tags: [Vector sets]
      summary: Read a vector
      x-keywords: VEMB, VGETATTR
      x-complexity: O(dimensions)
      parameters:
        - $ref: '#/components/parameters/Every'
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: A member, its vector and its attributes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Vector'}
              example: {member: ana, vector: [0.6, 0.8], attributes: {year: 1999}}
        default: {$ref: '#/components/responses/Problem'}
    put:
      operationId: putVector
      tags: [Vector sets]
      summary: Write a vector
      x-keywords: VADD, VSETATTR, embedding
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PutVector
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [vector]
              properties:
                vector: {$ref: '#/components/schemas/Embedding'}
                attributes:
                  $ref: '#/components/schemas/Document'
                  description: An object for filters to see. Null removes it; left out, it stays.
                precision:
                  type: string
                  enum: [int8, float32]
                  default: int8
                  description: How the set holds its vectors. Its first member decides.
            example: {vector: [0.6, 0.8], attributes: {year: 1999}}
      responses:
        '200': {$ref: '#/components/responses/Added'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: patchVector
      tags: [Vector sets]
      summary: Replace a member's attributes
      description: The vector stays as it is. A 404 if there is no such member.
      x-complexity: O(1)
      parameters:
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: PatchVector
              type: object
              allOf: [{$ref: '#/components/schemas/Expiry'}]
              required: [attributes]
              properties:
                attributes:
                  $ref: '#/components/schemas/Document'
                  description: An object, which replaces the old one. Null removes it.
            example: {attributes: {year: 2001}}
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: removeVector
      tags: [Vector sets]
      summary: Remove a vector
      x-keywords: VREM
      x-complexity: O(log n)
      parameters:
        - $ref: '#/components/parameters/Ttl'
        - $ref: '#/components/parameters/InitialTtl'
        - $ref: '#/components/parameters/IfMatch'
        - $ref: '#/components/parameters/IfNoneMatch'
        - $ref: '#/components/parameters/ConditionWait'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200': {$ref: '#/components/responses/Removed'}
        default: {$ref: '#/components/responses/Problem'}

  /vector/{key}/search:
    parameters:
      - $ref: '#/components/parameters/VectorKey'
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: searchVectors
      tags: [Vector sets]
      summary: Find the most similar members
      x-keywords: VSIM, nearest neighbours, similarity, embedding
      x-complexity: O(log n); O(n) if exact
      requestBody:
        content:
          application/json:
            schema:
              title: SearchVectors
              type: object
              properties:
                vector: {$ref: '#/components/schemas/Embedding'}
                member:
                  $ref: '#/components/schemas/Value'
                  description: Or search from this member.
                limit: {type: integer, minimum: 1, default: 10}
                filter: {type: string, description: An expression over the attributes.}
                effort:
                  type: integer
                  minimum: 1
                  description: More finds more of the true neighbours, and takes longer.
                exact: {type: boolean, description: Compare with every member.}
                min_score: {type: number, description: Leave out members with a lower score.}
                with_attributes: {type: boolean, description: Return each member's attributes too.}
            example: {vector: [0.6, 0.8], filter: '.year > 1990'}
      responses:
        '200':
          description: Members, most similar first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Neighbours'}
              example: {members: [{member: ana, score: 1}]}
        default: {$ref: '#/components/responses/Problem'}

  /channel/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}, example: chat}
      - $ref: '#/components/parameters/Encoding'
    post:
      operationId: publish
      tags: [Messages]
      summary: Publish a message
      x-keywords: PUBLISH, pubsub, broadcast
      x-complexity: O(subscribers + patterns)
      requestBody:
        required: true
        content:
          application/json:
            schema:
              title: Publish
              type: object
              required: [value]
              properties:
                value: {$ref: '#/components/schemas/Value'}
            example: {value: hello}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        '200':
          description: How many subscribers got the message.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Receivers'}
              example: {receivers: 1}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: subscribe
      tags: [Messages]
      summary: Listen to a channel
      x-keywords: SUBSCRIBE, pubsub
      description: With an upstream, `gap` events tell when it is lost and when it is restored.
      x-complexity: O(1)
      parameters: [{$ref: '#/components/parameters/Ticket'}]
      responses:
        '200':
          description: An event for each message.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/Message'}
              example: {channel: chat, value: hello}
        default: {$ref: '#/components/responses/Problem'}

  /channels:
    parameters: [{$ref: '#/components/parameters/Encoding'}]
    get:
      operationId: subscribeMatching
      tags: [Messages]
      summary: Listen to the channels that match
      x-keywords: PSUBSCRIBE, pubsub
      description: With an upstream, `gap` events tell when it is lost and when it is restored.
      x-complexity: O(1)
      parameters:
        - {name: match, in: query, schema: {type: string}, example: 'room:*', description: A glob.}
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: An event for each message.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/Message'}
              example: {channel: 'room:1', value: hello}
        default: {$ref: '#/components/responses/Problem'}

  /watch:
    parameters: [{$ref: '#/components/parameters/Encoding'}]
    get:
      operationId: watchKeys
      tags: [Messages]
      summary: Listen to changes of keys
      x-keywords: keyspace notifications
      description: >-
        `change` is `created`, `updated`, `deleted`, `expired` or `evicted`; or `flushed`, with a
        null `key` and `type`, when every key went at once. With an upstream, `gap` events tell
        when it is lost and when it is restored.
      x-complexity: O(1)
      parameters:
        - {name: match, in: query, schema: {type: string}, example: 'user:*', description: A glob.}
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: An event for each change.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/KeyChange'}
              example: {key: 'user:42', type: hash, change: updated}
        default: {$ref: '#/components/responses/Problem'}

  /events:
    get:
      operationId: subscribeToMany
      tags: [Messages]
      summary: Follow up to 100 things on one connection
      description: >-
        Each query parameter is a subscription, `NAME=PATH`, whose path is a live read, a stream, a
        channel or `/watch`, percent-encoded with its own query. Its data events are named `NAME`.
        `gap` and `problem` events have a `subscription` member. One `Last-Event-ID` resumes every
        stream.
      x-complexity: The sum of its subscriptions
      parameters:
        - name: subscriptions
          in: query
          required: true
          style: form
          explode: true
          schema: {type: object, additionalProperties: {type: string}, maxProperties: 100}
          example: {top: '/zset/board?order=desc&limit=10', general: '/stream/room:general?after=$'}
        - $ref: '#/components/parameters/Ticket'
      responses:
        '200':
          description: The events of all the subscriptions.
          content:
            text/event-stream:
              schema: {type: string}
              example: "event: general\nid: 5e0c41f7:1-0\ndata: {\"id\":\"1-0\",\"fields\":{\"text\":\"hi\"}}\n\n"
        default: {$ref: '#/components/responses/Problem'}

  /batch:
    post:
      operationId: runBatch
      tags: [Batches]
      summary: Run several requests
      x-keywords: MULTI, EXEC, WATCH, transaction, atomic, pipeline, bulk load
      description: >-
        With `Content-Type: application/x-ndjson` the body is one request a line, of any total size,
        run as it arrives.
      x-complexity: The sum of its requests
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Batch'}
            example:
              atomic: true
              if: [{path: /set/likers/42, status: 404}]
              requests: [{method: PUT, path: /set/likers/42}]
          application/x-ndjson: {schema: {type: string}}
      responses:
        '200':
          description: A response for each request or, for NDJSON, the totals.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BatchResult'}
              example: {responses: [{status: 200, body: {added: 1}}], failed: 0}
        '422':
          description: Some lines of NDJSON failed and the others ran, or an idempotency key was reused.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BulkReply'}
              example:
                succeeded: 1
                failed: 1
                errors: [{line: 2, status: 404, detail: There is no such key.}]
            application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        default: {$ref: '#/components/responses/Problem'}

  /redis:
    post:
      operationId: runCommand
      tags: [Redis]
      summary: Run a Redis command
      x-keywords: EVAL, EVALSHA, Lua, script
      x-complexity: The command's own
      parameters:
        - $ref: '#/components/parameters/UpstashEncoding'
        - $ref: '#/components/parameters/UpstashResponseFormat'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RedisCommand'}
            example: [set, k, v, ex, 100]
      responses:
        '200':
          description: The command's reply, in RESP2's shapes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedisResult'}
              example: {result: OK}
            application/octet-stream: {schema: {type: string, description: RESP2.}}
        default: {$ref: '#/components/responses/RedisError'}

  /redis/pipeline:
    post:
      operationId: runPipeline
      tags: [Redis]
      summary: Run several commands
      description: Other requests may run between them.
      x-complexity: The sum of its commands
      parameters:
        - $ref: '#/components/parameters/UpstashEncoding'
        - $ref: '#/components/parameters/UpstashResponseFormat'
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, items: {$ref: '#/components/schemas/RedisCommand'}}
            example: [[set, 'n', 1], [incr, 'n']]
      responses:
        '200':
          description: An answer for each command.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedisResults'}
              example: [{result: OK}, {result: 2}]
            application/octet-stream: {schema: {type: string, description: RESP2.}}
        default: {$ref: '#/components/responses/RedisError'}

  /redis/multi-exec:
    post:
      operationId: runTransaction
      tags: [Redis]
      summary: Run several commands atomically
      x-keywords: MULTI, EXEC, transaction
      description: There is no rollback. A command that cannot be queued is a 400, and nothing runs.
      x-complexity: The sum of its commands
      parameters: [{$ref: '#/components/parameters/UpstashEncoding'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, items: {$ref: '#/components/schemas/RedisCommand'}}
            example: [[set, 'n', 1], [incr, 'n']]
      responses:
        '200':
          description: An answer for each command.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedisResults'}
              example: [{result: OK}, {result: 2}]
        default: {$ref: '#/components/responses/RedisError'}

  /redis/subscribe/{channel}:
    parameters: [{name: channel, in: path, required: true, schema: {type: string}, example: chat}]
    post:
      operationId: redisSubscribe
      tags: [Redis]
      summary: Listen to a channel
      x-complexity: O(1)
      responses:
        '200':
          description: An event for each message.
          content:
            text/event-stream:
              schema: {type: string}
              example: "data: subscribe,chat,1\n\ndata: message,chat,hello\n\n"
        default: {$ref: '#/components/responses/RedisError'}

  /redis/psubscribe/{pattern}:
    parameters: [{name: pattern, in: path, required: true, schema: {type: string}, example: chat*}]
    post:
      operationId: redisPsubscribe
      tags: [Redis]
      summary: Listen to the channels that match
      x-complexity: O(1)
      responses:
        '200':
          description: An event for each message.
          content:
            text/event-stream:
              schema: {type: string}
              example: "data: pmessage,chat*,chat,hello\n\n"
        default: {$ref: '#/components/responses/RedisError'}

  /redis/{command}:
    parameters:
      - name: command
        in: path
        required: true
        schema: {type: string}
        example: dbsize
        description: 'The name, then each argument as a further segment: `/redis/get/k`.'
    get:
      operationId: readByPath
      tags: [Redis]
      summary: Run a read-only command spelled as a path
      x-complexity: The command's own
      parameters: [{$ref: '#/components/parameters/UpstashEncoding'}]
      responses:
        '200':
          description: The command's reply, in RESP2's shapes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedisResult'}
              example: {result: 3}
            application/octet-stream: {schema: {type: string, description: RESP2.}}
        default: {$ref: '#/components/responses/RedisError'}
    post:
      operationId: runByPath
      tags: [Redis]
      summary: Run a command spelled as a path
      description: The body, if any, is the next argument, and query parameters follow it.
      x-complexity: The command's own
      parameters: [{$ref: '#/components/parameters/UpstashEncoding'}]
      responses:
        '200':
          description: The command's reply, in RESP2's shapes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedisResult'}
              example: {result: 3}
            application/octet-stream: {schema: {type: string, description: RESP2.}}
        default: {$ref: '#/components/responses/RedisError'}

  /:
    get:
      operationId: getDashboard
      tags: [Server]
      summary: The dashboard
      x-complexity: O(1)
      security: []
      responses:
        '200':
          description: A web page.
          content:
            text/html: {schema: {type: string}, example: '<!doctype html>'}
        '304': {description: It has not changed.}
        default: {$ref: '#/components/responses/Problem'}

  /assets/{file}:
    get:
      operationId: getDashboardFile
      tags: [Server]
      summary: A file of the dashboard
      x-complexity: O(1)
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}, example: openapi.json}
      responses:
        '200':
          description: A script, a style sheet, an icon, or this description as JSON.
          content:
            application/json: {schema: {type: object}, example: {openapi: 3.1.0}}
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        '304': {description: It has not changed.}
        default: {$ref: '#/components/responses/Problem'}

  /health:
    get:
      operationId: getHealth
      tags: [Server]
      summary: Check that the server is ready
      x-keywords: PING
      x-complexity: O(1)
      security: []
      responses:
        '200':
          description: The data is loaded, and writes can be committed. A full or stalled disk gives 503.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Health'}, example: {ok: true}}
        default: {$ref: '#/components/responses/Problem'}

  /info:
    get:
      operationId: getInfo
      tags: [Server]
      summary: Describe the server
      x-keywords: INFO, DBSIZE
      x-complexity: O(1)
      responses:
        '200':
          description: The server's version, settings and totals.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Info'}
              example: {version: '0.1.0', uptime: 60, role: admin, keys: 3}
        default: {$ref: '#/components/responses/Problem'}

  /metrics:
    get:
      operationId: getMetrics
      tags: [Server]
      summary: Read the metrics
      x-keywords: Prometheus
      x-complexity: O(1)
      responses:
        '200':
          description: Prometheus's text format.
          content:
            text/plain: {schema: {type: string}, example: "structd_keys 3\n"}
        default: {$ref: '#/components/responses/Problem'}

  /openapi.yaml:
    get:
      operationId: getOpenApi
      tags: [Server]
      summary: This description
      x-complexity: O(1)
      responses:
        '200':
          description: OpenAPI 3.1.
          content:
            application/yaml: {schema: {type: string}, example: "openapi: 3.1.0\n"}
        default: {$ref: '#/components/responses/Problem'}

  /tickets:
    post:
      operationId: createTicket
      tags: [Server]
      summary: Get a ticket
      description: >-
        A scoped ticket is a JWT with some of its token's rights. It works as a Bearer token and,
        for events, as `?ticket=`. With no parameters, the ticket has all the token's rights, but
        only opens event requests, for 60 seconds.
      x-complexity: O(tokens + globs)
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TicketRequest'}
            example: {read: ['room:*'], append: ['room:7'], write: ['cart:42'], subject: u42, ttl: 3600}
      responses:
        '200':
          description: A short-lived stand-in for the token.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Ticket'}
              example: {ticket: '3q2-7w'}
        default: {$ref: '#/components/responses/Problem'}

  /admin/snapshot:
    post:
      operationId: takeSnapshot
      tags: [Server]
      summary: Write a snapshot
      x-keywords: SAVE, BGSAVE
      x-complexity: O(all data), in the background
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        default: {$ref: '#/components/responses/Problem'}

  /admin/backup:
    get:
      operationId: getBackup
      tags: [Server]
      summary: Download a snapshot
      x-complexity: O(all data)
      responses:
        '200':
          description: A snapshot file.
          content:
            application/octet-stream: {schema: {type: string, format: binary}, example: '(bytes)'}
        default: {$ref: '#/components/responses/Problem'}

  /admin/idempotency:
    delete:
      operationId: deleteIdempotencyRecords
      tags: [Server]
      summary: Forget every Idempotency-Key
      description: A request that is repeated after this runs again.
      x-complexity: O(records), in slices
      responses:
        '200':
          description: How many records there were.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties: {deleted: {type: integer}}
              example: {deleted: 2}
        default: {$ref: '#/components/responses/Problem'}

  /admin/slowlog:
    get:
      operationId: getSlowLog
      tags: [Server]
      summary: Read the slow log
      x-keywords: SLOWLOG
      x-complexity: O(1)
      responses:
        '200':
          description: The slowest recent requests, newest first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SlowLog'}
              example: {entries: []}
        default: {$ref: '#/components/responses/Problem'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed once the server has any token.}

  parameters:
    Key: {name: key, in: path, required: true, schema: {type: string}, example: 'page:home'}
    StringKey: {name: key, in: path, required: true, schema: {type: string}, example: greeting}
    HashKey: {name: key, in: path, required: true, schema: {type: string}, example: 'user:42'}
    ListKey: {name: key, in: path, required: true, schema: {type: string}, example: jobs}
    SetKey: {name: key, in: path, required: true, schema: {type: string}, example: likers}
    ZsetKey: {name: key, in: path, required: true, schema: {type: string}, example: board}
    StreamKey: {name: key, in: path, required: true, schema: {type: string}, example: orders}
    BitmapKey: {name: key, in: path, required: true, schema: {type: string}, example: online}
    HllKey: {name: key, in: path, required: true, schema: {type: string}, example: visitors}
    GeoKey: {name: key, in: path, required: true, schema: {type: string}, example: cars}
    JsonKey: {name: key, in: path, required: true, schema: {type: string}, example: 'profile:42'}
    VectorKey: {name: key, in: path, required: true, schema: {type: string}, example: films}
    Field: {name: field, in: path, required: true, schema: {type: string}, example: name}
    Member: {name: member, in: path, required: true, schema: {type: string}, example: ana}
    Group: {name: group, in: path, required: true, schema: {type: string}, example: workers}
    Encoding:
      name: encoding
      in: query
      schema: {type: string, enum: [base64]}
      description: Every name and value in the parameters and the reply is base64. The path is not.
    Limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 4294967295, default: 1000}
      description: The most items to return.
    Cursor:
      name: cursor
      in: query
      schema: {type: string}
      description: The `next` of the page before. Repeat the other parameters.
    Ttl:
      name: ttl
      in: query
      schema: {$ref: '#/components/schemas/Seconds'}
      description: Set the written key's time to live.
    ConditionWait:
      name: wait
      in: query
      schema: {$ref: '#/components/schemas/Seconds'}
      description: With a condition, wait this long for it to hold; then a 412.
    InitialTtl:
      name: initial_ttl
      in: query
      schema: {$ref: '#/components/schemas/Seconds'}
      description: The same, but only if the key has none.
    Every:
      name: every
      in: query
      schema: {type: number, minimum: 0}
      description: >-
        With `Accept: text/event-stream` this read is live: its body comes as a data event at once,
        and again whenever it changes, at most once in this many seconds (0.05). The data is `null`
        while the read is a 404.
    Ticket:
      name: ticket
      in: query
      schema: {type: string}
      description: From `POST /tickets`, in place of a token.
    IfMatch:
      name: If-Match
      in: header
      schema: {type: string}
      description: Only if the ETag is this; `*` for only if it exists.
    IfNoneMatch:
      name: If-None-Match
      in: header
      schema: {type: string}
      description: '`*` for only if it is absent.'
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      schema: {type: string}
      description: The write runs once. For 24 hours a repeat gets the first reply.
    LastEventId:
      name: Last-Event-ID
      in: header
      schema: {type: string}
      description: Resume the events after this entry.
    UpstashEncoding:
      name: Upstash-Encoding
      in: header
      schema: {type: string}
      description: '`base64` encodes every string in the reply.'
    UpstashResponseFormat:
      name: Upstash-Response-Format
      in: header
      schema: {type: string, enum: [json, resp2]}
      description: With `resp2`, a reply that is not an error is in Redis's wire protocol.

  headers: {ETag: {description: Made from the content., schema: {type: string}}}

  responses:
    Ok:
      description: It is done.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Ok'}, example: {ok: true}}
    Deleted:
      description: How many keys were deleted.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Deleted'}, example: {deleted: 1}}
    Added:
      description: How many of the members are new.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Added'}, example: {added: 1}}
    Removed:
      description: How many members were removed.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Removed'}, example: {removed: 1}}
    Size:
      description: The size afterwards.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Size'}, example: {size: 3}}
    Count:
      description: The count.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Count'}, example: {count: 2}}
    NewNumber:
      description: The number afterwards, with exact digits.
      content:
        application/json: {schema: {$ref: '#/components/schemas/NewNumber'}, example: {value: 11}}
    Problem:
      description: >-
        400 bad input, 401 no valid token, 403 not allowed, 404 absent, 405 wrong method, 409 the
        wrong type or a value that does not allow the operation, 412 a condition failed, 413 too
        large, 415 a Content-Encoding other than gzip, 422 an idempotency key was reused,
        501 the upstream cannot do it, 503 not ready, 507
        memory or disk is full.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
          example:
            status: 404
            code: not_found
            title: Not Found
            detail: There is no string at this key.
    RedisError:
      description: An error, in Redis's words.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/RedisError'}
          example: {error: ERR syntax error}

  schemas:
    Base64:
      type: object
      description: Bytes that are not UTF-8.
      required: [$base64]
      properties:
        $base64: {type: string, contentEncoding: base64}
    Bytes:
      description: A byte string.
      oneOf: [{type: string}, {$ref: '#/components/schemas/Base64'}]
    Value:
      description: >-
        A byte string. A number, boolean, object or array is stored as its compact JSON text, except
        that `{"$base64":"..."}` is stored as the bytes that it spells.
      anyOf:
        - {type: string}
        - {type: number}
        - {type: boolean}
        - {type: object, additionalProperties: true}
        - {type: array, items: {}}
    Embedding:
      description: The numbers, or their little-endian 32-bit floats in base64.
      anyOf: [{type: array, items: {type: number}}, {type: string, contentEncoding: base64}]
    Document: {description: Any JSON value.}
    Score: {description: A double., oneOf: [{type: number}, {type: string, enum: ['inf', '-inf']}]}
    Seconds: {type: number, minimum: 0, description: 'Seconds, with decimals allowed.'}
    Next:
      type: [string, 'null']
      description: The `cursor` of the next page, or null at the end.
    EntryId:
      type: string
      description: Milliseconds and a sequence number, as in `1800000000000-0`.
    Type:
      type: string
      enum: [string, hash, list, set, zset, stream, json, vector]
      description: Bitmaps and HyperLogLogs are strings, and a geo index is a sorted set.
    Limits:
      type: object
      description: A result beyond these is a 409 `out_of_range`, and changes nothing.
      properties:
        min: {type: number, description: The least that the result may be.}
        max: {type: number, description: The most that the result may be.}
    Expiry:
      type: object
      properties:
        ttl:
          $ref: '#/components/schemas/Seconds'
          description: Set the written key's time to live, atomically with the write.
        initial_ttl:
          $ref: '#/components/schemas/Seconds'
          description: The same, but only if the key has none.
    Problem:
      type: object
      description: RFC 9457 problem details.
      required: [status, code, title, detail]
      properties:
        status: {type: integer}
        code:
          type: string
          description: 'Stable: `bad_request`, `no_route`, `not_found`, `wrong_type`, ...'
        title: {type: string}
        detail: {type: string, description: The cause and the fix.}
        index: {type: integer, minimum: 0, description: 'In a batch, the item that failed.'}
        applied:
          type: integer
          minimum: 0
          description: In an atomic batch, 0, as a failure rolls back every request.
    Ok:
      type: object
      description: It is done.
      required: [ok]
      properties:
        ok: {type: boolean, const: true}
    Deleted:
      type: object
      description: How many keys were deleted.
      required: [deleted]
      properties:
        deleted: {type: integer, minimum: 0}
    Added:
      type: object
      description: How many of the members are new.
      required: [added]
      properties:
        added: {type: integer, minimum: 0}
    Removed:
      type: object
      description: How many members were removed.
      required: [removed]
      properties:
        removed: {type: integer, minimum: 0}
    Size:
      type: object
      description: The size afterwards.
      required: [size]
      properties:
        size: {type: integer, minimum: 0}
    Count:
      type: object
      description: The count.
      required: [count]
      properties:
        count: {type: integer, minimum: 0}
    OneValue:
      type: object
      description: The value.
      required: [value]
      properties:
        value: {$ref: '#/components/schemas/Bytes'}
    NewNumber:
      type: object
      description: The number afterwards, with exact digits.
      required: [value]
      properties:
        value: {type: number}
    KeyPage:
      type: object
      description: A page of keys, in no order.
      required: [keys, next]
      properties:
        keys:
          type: array
          items:
            type: object
            required: [key, type]
            properties:
              key: {$ref: '#/components/schemas/Bytes'}
              type: {$ref: '#/components/schemas/Type'}
        next: {$ref: '#/components/schemas/Next'}
    KeyInfo:
      type: object
      description: What the key holds.
      required: [key, type, encoding, size, bytes, ttl]
      properties:
        key: {$ref: '#/components/schemas/Bytes'}
        type: {$ref: '#/components/schemas/Type'}
        encoding: {type: string, description: How it is laid out in memory.}
        size:
          type: integer
          minimum: 0
          description: Bytes of a string, or items of a collection.
        bytes: {type: integer, minimum: 0, description: The memory that it takes.}
        ttl: {type: [number, 'null']}
    TimeToLive:
      type: object
      description: The seconds left, or null for a key that stays.
      required: [ttl]
      properties:
        ttl: {type: [number, 'null']}
    OptionalValues:
      type: object
      description: A value for each key, or null where it is absent.
      required: [values]
      properties:
        values:
          type: array
          items: {oneOf: [{$ref: '#/components/schemas/Bytes'}, {type: 'null'}]}
    HashPage:
      type: object
      description: A page of fields.
      required: [fields, size, next]
      properties:
        fields: {type: object, additionalProperties: {$ref: '#/components/schemas/Bytes'}}
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
        encoding:
          type: string
          enum: [base64]
          description: Set by `touch` if a name is not UTF-8, so that `fields` had to be base64.
    ListPage:
      type: object
      description: A page of elements.
      required: [values, size, next]
      properties:
        values: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
    Pushed:
      type: object
      description: The length afterwards, and how many elements `max_len` dropped.
      required: [size, dropped]
      properties:
        size: {type: integer, minimum: 0}
        dropped: {type: integer, minimum: 0}
    PoppedValues:
      type: object
      description: What was taken and from which key. `values` is empty if there was nothing.
      required: [key, values]
      properties:
        key: {$ref: '#/components/schemas/Bytes'}
        values: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
    SetPage:
      type: object
      description: A page of members.
      required: [members, size, next]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
    OneMember:
      type: object
      description: The member is there.
      required: [member]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
    Members:
      type: object
      description: The members.
      required: [members]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
    Contains:
      type: object
      description: An answer for each member, in order.
      required: [contains]
      properties:
        contains: {type: array, items: {type: boolean}}
    CombinedSet:
      type: object
      description: The result; with `store`, only its size.
      required: [size]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
        size: {type: integer, minimum: 0}
    Scored:
      type: object
      description: A member and its score.
      required: [member, score]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
        score: {$ref: '#/components/schemas/Score'}
    Ranked:
      type: object
      description: >-
        A member, with its places from the lowest and from the highest score, both from 0.
      required: [member, score, rank, rank_desc]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
        score: {$ref: '#/components/schemas/Score'}
        rank: {type: integer, minimum: 0}
        rank_desc: {type: integer, minimum: 0}
    ZsetPage:
      type: object
      description: A page of members, in order.
      required: [members, size, next]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Scored'}}
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
    PoppedMembers:
      type: object
      description: What was taken and from which key. `members` is empty if there was nothing.
      required: [key, members]
      properties:
        key: {$ref: '#/components/schemas/Bytes'}
        members: {type: array, items: {$ref: '#/components/schemas/Scored'}}
    CombinedZset:
      type: object
      description: The result; with `store`, only its size.
      required: [size]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Scored'}}
        size: {type: integer, minimum: 0}
    NewEntry:
      type: object
      description: The ID of the new entry.
      required: [id]
      properties:
        id: {$ref: '#/components/schemas/EntryId'}
    Entry:
      type: object
      description: An entry.
      required: [id, fields]
      properties:
        id: {$ref: '#/components/schemas/EntryId'}
        fields: {type: object, additionalProperties: {$ref: '#/components/schemas/Bytes'}}
        deliveries:
          type: integer
          minimum: 0
          description: In a group read, how often it has been delivered.
        encoding:
          type: string
          enum: [base64]
          description: Present if a field's name is not UTF-8. All of `fields` is then in base64.
    StreamPage:
      type: object
      description: A page of entries.
      required: [entries, size, next, last_id]
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
        last_id:
          $ref: '#/components/schemas/EntryId'
          description: The next `after`, also on a timeout.
    GroupEntries:
      type: object
      description: Entries that are now pending for the consumer.
      required: [entries, lost, skipped]
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        lost:
          type: array
          items: {$ref: '#/components/schemas/EntryId'}
          description: Pending IDs that were trimmed away.
        skipped:
          type: integer
          minimum: 0
          description: How many entries were trimmed before the group read them.
        acked: {type: integer, minimum: 0, description: How many of `ack` the consumer still held.}
    StreamRead:
      description: A page of entries or, with `group`, the entries delivered.
      oneOf:
        - $ref: '#/components/schemas/StreamPage'
        - $ref: '#/components/schemas/GroupEntries'
    Group:
      type: object
      description: A consumer group.
      required: [group, consumers, pending, delayed, last_id, lag]
      properties:
        group: {$ref: '#/components/schemas/Bytes'}
        consumers: {type: integer, minimum: 0}
        pending: {type: integer, minimum: 0, description: Entries that a consumer holds.}
        delayed:
          type: integer
          minimum: 0
          description: Entries that were delayed or given back, and that no reader has taken since.
        last_id: {$ref: '#/components/schemas/EntryId', description: How far it has read.}
        lag:
          type: [integer, 'null']
          minimum: 0
          description: Entries after `last_id`, if known.
    Groups:
      type: object
      description: The stream's groups.
      required: [groups]
      properties:
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}}
    Acked:
      type: object
      description: How many of the entries were pending.
      required: [acked]
      properties:
        acked: {type: integer, minimum: 0}
    Extended:
      type: object
      description: How many of the entries the consumer still held.
      required: [extended]
      properties:
        extended: {type: integer, minimum: 0}
    Released:
      type: object
      description: How many of the entries the consumer still held.
      required: [released]
      properties:
        released: {type: integer, minimum: 0}
    PendingPage:
      type: object
      description: A page of the entries that a consumer holds or that are delayed.
      required: [pending, size, next]
      properties:
        pending:
          type: array
          items:
            type: object
            required: [id, consumer, idle, deliveries]
            properties:
              id: {$ref: '#/components/schemas/EntryId'}
              consumer: {$ref: '#/components/schemas/Bytes'}
              idle: {$ref: '#/components/schemas/Seconds'}
              deliveries: {type: integer, minimum: 0}
              delay:
                $ref: '#/components/schemas/Seconds'
                description: Until it is due. Only a delayed entry has this, and its consumer is empty.
        size: {type: integer, minimum: 0, description: How many items the whole collection has.}
        next: {$ref: '#/components/schemas/Next'}
    Bit:
      type: object
      description: The bit.
      required: [bit]
      properties:
        bit: {type: integer, enum: [0, 1]}
    PreviousBit:
      type: object
      description: What the bit was.
      required: [previous]
      properties:
        previous: {type: integer, enum: [0, 1]}
    BitSummary:
      type: object
      description: How many bits are set, and the offsets of the first 1 and the first 0.
      required: [count, first_set, first_clear]
      properties:
        count: {type: integer, minimum: 0}
        first_set: {type: [integer, 'null'], minimum: 0}
        first_clear: {type: [integer, 'null'], minimum: 0}
    Changed:
      type: object
      description: Whether the estimate may have changed.
      required: [changed]
      properties:
        changed: {type: boolean}
    Place:
      type: object
      description: A member and its position.
      required: [member, lon, lat]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
        lon: {type: number}
        lat: {type: number}
        distance: {type: number}
    Places:
      type: object
      description: Members, nearest first.
      required: [members, more]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Place'}}
        more: {type: boolean, description: Whether `limit` cut the list.}
    Documents:
      type: object
      description: The values that the path selects.
      required: [values]
      properties:
        values: {type: array, items: {$ref: '#/components/schemas/Document'}}
    Vector:
      type: object
      description: A member, its vector and its attributes.
      required: [member, vector, attributes]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
        vector: {type: array, items: {type: number}}
        attributes: {$ref: '#/components/schemas/Document'}
    PoppedValue:
      type: object
      description: An element that was taken, and from which key.
      required: [key, value]
      properties:
        key: {$ref: '#/components/schemas/Bytes'}
        value: {$ref: '#/components/schemas/Bytes'}
    PoppedMember:
      type: object
      description: A member that was taken, and from which key.
      required: [key, member, score]
      properties:
        key: {$ref: '#/components/schemas/Bytes'}
        member: {$ref: '#/components/schemas/Bytes'}
        score: {$ref: '#/components/schemas/Score'}
    Message:
      type: object
      description: A published message.
      required: [channel, value]
      properties:
        channel: {$ref: '#/components/schemas/Bytes'}
        value: {$ref: '#/components/schemas/Bytes'}
    KeyChange:
      type: object
      description: What happened to a key.
      required: [key, type, change]
      properties:
        key: {anyOf: [{$ref: '#/components/schemas/Bytes'}, {type: 'null'}]}
        type: {anyOf: [{$ref: '#/components/schemas/Type'}, {type: 'null'}]}
        change: {type: string, enum: [created, updated, deleted, expired, evicted, flushed]}
    Neighbours:
      type: object
      description: Members, most similar first.
      required: [members]
      properties:
        members: {type: array, items: {$ref: '#/components/schemas/Neighbour'}}
    Neighbour:
      type: object
      required: [member, score]
      properties:
        member: {$ref: '#/components/schemas/Bytes'}
        score: {type: number, description: '1 for the same direction, 0 for the opposite.'}
        attributes: {$ref: '#/components/schemas/Document'}
    Receivers:
      type: object
      description: How many subscribers got the message.
      required: [receivers]
      properties:
        receivers: {type: integer, minimum: 0}
    BatchRequest:
      type: object
      required: [path]
      properties:
        method: {type: string, enum: [GET, PUT, POST, PATCH, DELETE], default: GET}
        path: {type: string, description: With its query.}
        headers: {type: object, additionalProperties: {type: string}}
        body: {$ref: '#/components/schemas/Document'}
    BatchCondition:
      type: object
      required: [path]
      properties:
        path: {type: string, description: Of a read-only request.}
        method: {type: string, enum: [GET, POST], default: GET}
        status: {type: integer, description: The status that it must return.}
        body:
          $ref: '#/components/schemas/Document'
          description: Part of the body that it must return. A POST's may hold its parameters too.
        equals:
          $ref: '#/components/schemas/Document'
          description: The whole body that it must return.
        below:
          type: object
          additionalProperties: {type: number}
          description: Numbers in the body, and what each must be below.
        above:
          type: object
          additionalProperties: {type: number}
          description: Numbers in the body, and what each must be above.
    Batch:
      type: object
      required: [requests]
      properties:
        requests: {type: array, items: {$ref: '#/components/schemas/BatchRequest'}}
        atomic:
          type: boolean
          default: false
          description: Nothing runs between the requests, and if one fails all are rolled back.
        if:
          type: array
          items: {$ref: '#/components/schemas/BatchCondition'}
          description: What must hold for an atomic batch to run.
    BatchReply:
      type: object
      description: A response for each request.
      required: [responses, failed]
      properties:
        responses:
          type: array
          items:
            type: object
            required: [status, body]
            properties:
              status: {type: integer}
              body: {$ref: '#/components/schemas/Document'}
        failed: {type: integer, minimum: 0}
    BulkReply:
      type: object
      description: What came of the lines of an NDJSON body.
      required: [succeeded, failed, errors]
      properties:
        succeeded: {type: integer, minimum: 0}
        failed: {type: integer, minimum: 0}
        errors:
          type: array
          items:
            type: object
            required: [line, status, detail]
            properties:
              line: {type: integer}
              status: {type: integer}
              detail: {type: string}
    BatchResult:
      description: A response for each request or, for NDJSON, the totals.
      oneOf: [{$ref: '#/components/schemas/BatchReply'}, {$ref: '#/components/schemas/BulkReply'}]
    RedisCommand:
      type: array
      items: {anyOf: [{type: string}, {type: number}, {type: boolean}]}
      minItems: 1
      description: A command's name and arguments.
    RedisResult:
      type: object
      description: The command's reply, in RESP2's shapes.
      required: [result]
      properties:
        result: {$ref: '#/components/schemas/Document'}
    RedisError:
      type: object
      description: An error, in Redis's words.
      required: [error]
      properties:
        error: {type: string}
    RedisResults:
      type: array
      items:
        oneOf:
          - $ref: '#/components/schemas/RedisResult'
          - $ref: '#/components/schemas/RedisError'
      description: An answer for each command.
    TicketRequest:
      type: object
      description: What a scoped ticket may do. Each list holds globs of keys and channels.
      properties:
        read: {type: array, items: {type: string}, description: Read and subscribe.}
        append:
          type: array
          items: {type: string}
          description: Add a stream entry, push on a list, or publish, and nothing else.
        write:
          type: array
          items: {type: string}
          description: Read, write and delete, but not copy, `store` or `dead_letter`.
        subject: {type: string, description: Written as `$by` into each entry that it appends.}
        ttl: {type: number, description: For how many seconds it works (3600).}
        max_bytes: {type: integer, minimum: 1, description: The size of one request (65536).}
        rate: {type: number, minimum: 0.001, description: Writes a second (20).}
    Ticket:
      type: object
      description: A short-lived stand-in for the token.
      required: [ticket]
      properties:
        ticket: {type: string}
        ttl: {type: integer, description: For how many seconds it works.}
    Health: {type: object, additionalProperties: true, description: The data is loaded.}
    Info:
      type: object
      description: >-
        The server's version, settings and totals. Counters run from start-up. A token that is limited
        to some keys gets only the required members.
      required: [version, uptime, role]
      properties:
        version: {type: string}
        uptime: {type: integer, description: Seconds.}
        role: {type: string, enum: [read, write, admin], description: What the caller may do.}
        backend: {type: string, enum: [embedded, upstream]}
        durability: {type: string, enum: [always, everysec, ephemeral, upstream]}
        threads: {type: integer}
        memory: {type: integer, description: Bytes that count towards `max_memory`.}
        resident_memory: {type: integer}
        max_memory: {type: integer}
        idempotency_memory: {type: integer, description: Bytes in the records of `Idempotency-Key`s.}
        max_idempotency_memory: {type: integer}
        peak_memory: {type: integer, description: The most that the process uses with its flags.}
        eviction: {type: string, enum: [none, lru, lfu, ttl]}
        keys: {type: integer}
        expiring_keys: {type: integer}
        expired_keys: {type: integer}
        evicted_keys: {type: integer}
        waiters: {type: integer}
        connections: {type: integer}
        commands: {type: integer}
        requests: {type: integer}
        request_seconds: {type: number, description: 'The time that those requests took, without waits.'}
        resp_commands: {type: integer, description: Received on the RESP port.}
    SlowLog:
      type: object
      description: The slowest recent requests, newest first.
      required: [entries]
      properties:
        entries:
          type: array
          items:
            type: object
            required: [time, seconds, operation, target, complexity]
            properties:
              time: {type: number, description: Unix time in seconds.}
              seconds: {type: number, description: 'How long it ran, without waits.'}
              operation: {type: string, description: "A method and a route's pattern, or a command's name."}
              target: {type: string, description: The start of the path or of the first key. Never a value.}
              complexity: {type: string}
