#include "script/provider.h"

struct kt_site *kt_site_add(struct kt_compiler *cc, kt_sites *sites,
			    const struct kt_provider *provider, const char *name, void *data)
{
	struct kt_site *site = kt_cc_new(cc, struct kt_site);

	site->provider = provider;
	site->name = name;
	site->data = data;
	kt_list_push(cc, sites, site);
	return site;
}

struct kt_handler *kt_handler_add(struct kt_compiler *cc, const struct kt_handler *like)
{
	struct kt_handler *handler = kt_cc_new(cc, struct kt_handler);

	handler->probe = like->probe;
	handler->provider = like->provider;
	handler->body = kt_node_new(cc, KT_N_BLOCK, like->probe->span);
	kt_list_push(cc, &cc->handlers, handler);
	return handler;
}
