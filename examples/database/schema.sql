-- The tables of all the shops. Each uses only a few of them.

-- One row for each change that was applied. Its primary key is the claim.
create table applied (change text primary key);
-- Booked to the payment, since a refund does not name its order and may come first. Nothing here is unique.
create table credits (change text not null, payment text not null, order_id text, amount integer not null);

create table payments (
    id text primary key,
    order_id text,
    customer text,
    paid integer not null default 0,
    refunded integer not null default 0
);
create table parked_refunds (payment text not null, amount integer not null);
create table wallets (customer text primary key, balance integer not null);
create table jobs (id serial primary key, change jsonb not null);
create table intents (
    key text primary key,
    terms jsonb not null,
    provider_key text not null,
    payment text
);

create table settings (name text primary key, value text not null);
insert into settings select 'setting-' || n, 'on' from generate_series(0, 99) n;
create table audit (id serial primary key, event text not null, note text not null);
