-- Stands before every script. KEYS[1] is the prefix of all keys, ARGV[1] the input as JSON, and ARGV[2] the lines
-- of `texts`, which the input refers to by number.
--
--   control                  hash   format, paused, tripped, brakeReset, fleetCounted, turn:NAME, toldAt, toldTripped,
--                                   beats, workedAt, gapAt, leftovers (their count), addressesIndexed, backfilled,
--                                   ledger (a random id), resumes, brakeResets, emptiedAt, toldEmptied, hadTwoReplicas, unspread
--                                   burst (a trip, and when its burst began), allowance, allowanceUsed
--   host:NAME                hash   e:EVENT               the event
--                                   o:EVENT               while it is open: each open handler's status
--                                   t:EVENT               for a sighting: when first, last and last active
--                                   r:EVENT:HANDLER       a result
--                                   s:RECEIPT:HANDLER     a receipt; RECEIPT starts with an event's id
--                                   n, revision           the count of events, and of changes of any kind
--                                   v, v:HANDLER          the count of changes that outdate a plan
--   archive:NAME             zset   settled parts of host:NAME, by the time up to which they reach
--   archived-ids:NAME        zset   the instance ids that are only in the archive, likewise
--   replaced-ids:NAME        zset   those of them whose machine was replaced and had no death
--   statements:NAME          hash   by a digest of what it says, the latest event at hand that counts toward eventsPerName
--   journal:NAME             zset   changes with their old values, by time
--   audit                    zset   by time, a line for each write to a journal and each decision; see `audit-lines.ts`
--   event:EVENT              string the hosts that it is filed under
--   status:STATUS            hash   open events and their hosts, by the event's status
--   stuck:STATUS             hash   likewise, where any one handler is held or failed
--   INDEX:EVENT              set    in either of those two, an event's hosts beyond the first few
--   untold:STATUS            zset   "EVENT NAME" for those of them that no notice has counted yet, by time
--   untold:leftovers         zset   likewise, the hosts that have new leftovers
--   untold:listings          zset   likewise, the sources whose listing has begun to fail
--   outages                  hash   by source, why its last listing failed
--   notice                   hash   the notification that is being sent: id, json, due, attempts
--   seen:SOURCE:SENDER_ID    string the event that a sender's id became
--   announced:INSTANCE       set    the hosts that announced an instance id; sighted:INSTANCE likewise
--   cased-ids                zset   for each instance id that has capitals: it in lower case, a tab, and it
--   nameless:INSTANCE        string the latest event that gave this id and no name
--   spreading                hash   the events that have yet to be filed under some of their id's many names
--   unspread                 hash   by each of them, how many from the start of names:INSTANCE; `control` has their sum
--   names:INSTANCE           list   an id's names, for as long as any of its events is in `spreading`
--   spreaders:INSTANCE       list   those events, in the order of their turns
--   spreading-ids            set    the instance ids that have any
--   emptying                 list   the namings whose waiting room has yet to be emptied
--   due:HANDLER              zset   every host with pending work, by when to wake it if nothing else does
--   flight:HANDLER:NAME      string the token of the one worker on this host, for as long as its lease
--   handlers                 set    every handler that has had a worker
--   admitted                 zset   the hosts that the brake let through, by when their event arrived
--   taken                    zset   those of them that an unproven death took from the fleet, likewise
--   allowed                  zset   the hosts that an allowance let past the brake, likewise
--   scaled-in                zset   those of them that left the fleet, likewise
--   pauses                   list   each pause since the last resume; `control` has the first
--   trips                    zset   the times at which the brake tripped, by when each trip ended
--   fleet                    zset   hosts, by when the death of their last holder arrived; +inf while they have one
--   recount                  zset   hosts, by when to check their place in the fleet against their ledger
--   tidy                     zset   hosts, by when they may have something to archive or expire
--   roster:SYSTEM            hash   by spelling, the mark and time of its last complete sighting
--   added:SYSTEM             zset   the spellings that it has, by when each was first seen
--   listing:SOURCE           hash   the machines that its system listed last, and those that just left
--   echo:SYSTEM:SPELLING     string how many reports of sexton's own removals are still to come
--   addresses                hash   by address, the latest hosts that it was announced or sighted for; where
--                                   there is room, also those whose death gave it or removed it
--   leftovers:NAME           hash   l:HANDLER KEY         a leftover: since when, and its summary; n counts them
--                                   d:HANDLER KEY         one that was dismissed
--                                   a:[HANDLER ]ADDRESS   an address that the host had, and who removed it
--   leftover-hosts           zset   the hosts that have leftovers, by name
--   looks                    zset   hosts, by when to look for their leftovers
--   lock:NAME                string the token of its holder, for as long as its lease
--   locks-lost               string is there for as long as a lock that Redis has lost may still be held
--   shelf:PART               hash   what a handler, source or system keeps for itself, like pins
--   shelved:PART             stream the keys of that hash's latest changes
--   last-sweep               string how the latest sweep ended
--   suspects                 string what the latest scheduled sweep would remove, and since when
--   history                  list   operators' actions on the whole service
--   signs                    hash   how each source and system was last heard from
--   activity:MINUTE          hash   that minute's counts of events and results
--   latest                   zset   the ids of the latest events

local prefix = KEYS[1]
local input = cjson.decode(ARGV[1])
local control = prefix .. 'control'
local looks = prefix .. 'looks'
local audit = prefix .. 'audit'

local function linesOf(text)
  local lines, start = {}, 1
  while start <= #text do
    local stop = string.find(text, '\n', start, true) or #text + 1
    lines[#lines + 1] = string.sub(text, start, stop - 1)
    start = stop + 1
  end
  return lines
end

local texts = linesOf(ARGV[2])

local function key(kind, name)
  return prefix .. kind .. ':' .. name
end

local function split(text)
  local words = {}
  for word in string.gmatch(text or '', '%S+') do words[#words + 1] = word end
  return words
end

local function without(text, unwanted)
  if text == unwanted then return '' end
  local kept = {}
  for _, word in ipairs(split(text)) do
    if word ~= unwanted then kept[#kept + 1] = word end
  end
  return table.concat(kept, ' ')
end

local function with(text, word)
  local others = without(text, word)
  return others == '' and word or others .. ' ' .. word
end

-- Redis formats a Lua number as a float, which is slow.
local function whole(number)
  return string.format('%d', number)
end

-- A list of names is read and written whole, so any beyond this many are kept in a set. `hosts.ts` has the same number.
local FEW_HOSTS = 8

-- A script that has read this many fields of hosts leaves the other hosts to its caller's next call.
local FIELDS_A_CALL = 8192

local function list(index, event, host)
  if redis.call('HSETNX', index, event, host) == 1 then return end
  local hosts = with(redis.call('HGET', index, event), host)
  if #split(hosts) <= FEW_HOSTS then redis.call('HSET', index, event, hosts)
  else redis.call('SADD', index .. ':' .. event, host) end
end

-- Says whether that was the event's last host.
local function unlist(index, event, host)
  local before = redis.call('HGET', index, event)
  local hosts = without(before, host)
  if hosts == '' then
    redis.call('HDEL', index, event)
  elseif hosts == before then
    redis.call('SREM', index .. ':' .. event, host)
  else
    local another = redis.call('SPOP', index .. ':' .. event)
    redis.call('HSET', index, event, another and with(hosts, another) or hosts)
  end
  return hosts == ''
end

-- A long list is only added to, so a name may come to be in it twice.
local LONG_LIST = 1024

local function fileUnder(event, host)
  local hosts = key('event', event)
  if redis.call('SET', hosts, host, 'NX') then return end
  if redis.call('STRLEN', hosts) > LONG_LIST then redis.call('APPEND', hosts, ' ' .. host)
  else redis.call('SET', hosts, with(redis.call('GET', hosts), host)) end
end

local function unfile(event, host)
  local hosts = without(redis.call('GET', key('event', event)), host)
  if hosts == '' then redis.call('DEL', key('event', event))
  else redis.call('SET', key('event', event), hosts) end
end

-- An address that every machine reports, like a container bridge's, must not cost more than any other.
local HOSTS_AN_ADDRESS = 8

local function indexAddresses(host, addresses)
  local index = prefix .. 'addresses'
  for _, address in ipairs(addresses) do
    if redis.call('HSETNX', index, address, host) == 0 then
      local hosts = split(with(redis.call('HGET', index, address), host))
      redis.call('HSET', index, address, table.concat(hosts, ' ', math.max(1, #hosts - HOSTS_AN_ADDRESS + 1)))
    end
  end
end

-- These are only for the search, and must not push out a host that may still have the address.
local function indexPastAddresses(host, addresses)
  local index = prefix .. 'addresses'
  for _, address in ipairs(addresses) do
    if redis.call('HSETNX', index, address, host) == 0 then
      local listed = redis.call('HGET', index, address)
      local hasRoom = without(listed, host) == listed and #split(listed) < HOSTS_AN_ADDRESS
      if hasRoom then redis.call('HSET', index, address, host .. ' ' .. listed) end
    end
  end
end

local function casedId(instanceId)
  return string.lower(instanceId) .. '\t' .. instanceId
end

-- Lets the search find an id in any case. Most have no capitals, and cost nothing.
local function indexCase(instanceId)
  if instanceId and string.find(instanceId, '%u') then redis.call('ZADD', prefix .. 'cased-ids', '0', casedId(instanceId)) end
end

local function addToLog(line)
  redis.call('ZADD', audit, '0', line)
end

local PRECEDENCE = { pending = 1, failed = 2, held = 3, unresolved = 4 }

local function overall(open)
  local first
  for _, status in pairs(open) do
    if not first or PRECEDENCE[status] < PRECEDENCE[first] then first = status end
  end
  return first
end

local function openHandlers(host, event)
  return cjson.decode(redis.call('HGET', key('host', host), 'o:' .. event) or '{}')
end

local function anyHas(open, wanted)
  for _, status in pairs(open) do
    if status == wanted then return true end
  end
  return false
end

-- The indexes that list an event whose handlers have these statuses.
local function indexesOf(open)
  local indexes, status = {}, overall(open)
  if status then indexes[key('status', status)] = true end
  for _, stuck in ipairs({ 'held', 'failed' }) do
    if anyHas(open, stuck) then indexes[key('stuck', stuck)] = true end
  end
  return indexes
end

local function differs(open, statuses)
  for handler, status in pairs(statuses) do
    if open[handler] ~= status then return true end
  end
  return false
end

local UNTOLD = {
  [key('stuck', 'held')] = key('untold', 'held'),
  [key('stuck', 'failed')] = key('untold', 'failed'),
}

local PENDING = key('status', 'pending')
local noLongerPending = {}

-- Sets some handlers' statuses for an event, and keeps the indexes in step. Gives the handlers that are still open.
local function setStatuses(host, event, statuses)
  local open = openHandlers(host, event)
  if not differs(open, statuses) then return open end
  local before = indexesOf(open)
  for handler, status in pairs(statuses) do open[handler] = PRECEDENCE[status] and status or nil end
  local after = indexesOf(open)

  if next(open) then redis.call('HSET', key('host', host), 'o:' .. event, cjson.encode(open))
  else redis.call('HDEL', key('host', host), 'o:' .. event) end

  for index in pairs(before) do
    if not after[index] then
      local wasLast = unlist(index, event, host)
      if UNTOLD[index] then redis.call('ZREM', UNTOLD[index], event .. ' ' .. host) end
      if wasLast and index == PENDING then noLongerPending[event] = true end
    end
  end
  for index in pairs(after) do
    if not before[index] then
      list(index, event, host)
      if index == PENDING then noLongerPending[event] = nil end
      if UNTOLD[index] then redis.call('ZADD', UNTOLD[index], whole(input.now), event .. ' ' .. host) end
    end
  end
  return open
end

-- Tells those who wait which events are pending on no host any more. Call it once, at the end of a script.
local function announce()
  local events = {}
  for event in pairs(noLongerPending) do events[#events + 1] = event end
  if #events > 0 then redis.call('PUBLISH', prefix .. 'settled', table.concat(events, ' ')) end
end

-- The caller wakes the host through its queue, if it passes `wakes`. This is what wakes it otherwise.
local function owe(handler, host, wakes)
  redis.call('ZADD', key('due', handler), 'LT', whole(input.now + input.grace), host)
  if wakes then wakes[#wakes + 1] = handler .. ' ' .. host end
end

-- Whether a handler comes after one that is about to be woken for the same event, and will wake it in turn.
local function awaitsLeader(handler, open, except)
  for _, leader in ipairs(input.leaders and input.leaders[handler] or {}) do
    if open[leader] == 'pending' and leader ~= except then return true end
  end
  return false
end

-- Wakes every handler that has open work on the host, bar one, and outdates the plan that it may be making.
local function wakeOpenWork(host, wakes, except)
  local record = key('host', host)
  for _, field in ipairs(redis.call('HKEYS', record)) do
    local id = string.match(field, '^o:(.*)')
    local open = id and openHandlers(host, id) or {}
    for handler, status in pairs(open) do
      if status ~= 'unresolved' and handler ~= except then
        redis.call('HINCRBY', record, 'v:' .. handler, 1)
        owe(handler, host, not awaitsLeader(handler, open, except) and wakes)
      end
    end
  end
end

-- When a host with `n` events may next be read in the background. With a millisecond for each, the reading takes the
-- same small share of the processor however many there are.
local function afterRest(n)
  return input.now + (tonumber(n) or 0)
end

-- Adds an event, which outdates every plan that is being made for the host. `statuses` are its handlers' first.
local function addEvent(host, id, json, statuses)
  local record = key('host', host)
  local counts = redis.call('HMGET', record, 'n', 'v', 'revision')
  local n, v, revision = (counts[1] or 0) + 1, (counts[2] or 0) + 1, (counts[3] or 0) + 1
  local fields = { 'e:' .. id, json, 'n', whole(n), 'v', whole(v), 'revision', whole(revision) }

  local status = overall(statuses)
  if status then
    fields[9], fields[10] = 'o:' .. id, cjson.encode(statuses)
    list(key('status', status), id, host)
  end
  redis.call('HSET', record, unpack(fields))
  redis.call('ZADD', prefix .. 'tidy', 'LT', whole(n > input.crowded and afterRest(n) or input.now + input.retention), host)
  -- Its leftovers may have a living owner again. A host that has any is always due at some time.
  redis.call('ZADD', looks, 'XX', 'LT', whole(afterRest(n)), host)
  fileUnder(id, host)
end
