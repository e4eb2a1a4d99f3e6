#include "base/cgroup.h"

#include "support/unit.h"

#define ID "3f4e5d6c7b8a99a8b7c6d5e4f3021120a1b2c3d4e5f60718293a4b5c6d7e8f90"
#define OUTER "0000000000000000000000000000000000000000000000000000000000000001"
#define POD "kubepods-burstable-pod2c48913c_b29f_11e7_9350_020968147796.slice"

static void containers_are_known_by_their_groups(void **state)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", ID },
		{ "/docker/" ID, ID },
		{ "/docker/" ID "/init.scope", ID },
		{ "/machine.slice/libpod-" ID ".scope/container", ID },
		{ "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope",
		  ID },
		{ "/libpod_parent/libpod-" ID, ID },
		{ "/kubepods.slice/kubepods-burstable.slice/" POD "/cri-containerd-" ID ".scope",
		  ID },
		{ "/kubepods.slice/kubepods-burstable.slice/" POD "/crio-" ID ".scope", ID },
		{ "/system.slice/containerd.service/" POD ":cri-containerd:" ID, ID },
		{ "/kubepods/burstable/pod2c48913c-b29f-11e7-9350-020968147796/" ID, ID },
		{ "/kubepods/burstable/pod2c48913c-b29f-11e7-9350-020968147796/crio-" ID, ID },
		{ "/system.slice/nerdctl-" ID ".scope", ID },
		{ "/system.slice/runc-web.scope", "web" },
		{ "/system.slice/crun-web-1.scope/container", "web-1" },
		{ "/docker/" OUTER "/docker/" ID, ID },
		{ "/../docker-" ID ".scope", ID },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "" },
		{ "/kubepods.slice/" POD "/crio-conmon-" ID ".scope", "" },
		{ "/system.slice/docker.service", "" },
		{ "/system.slice/docker-" ID "0.scope", "" },
		{ "/runc-.scope", "" },
		{ "/runc-tests", "" },
		{ "//.scope/:", "" },
		{ "/", "" },
		{ "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t len = 0;
		const char *id = kt_cgroup_container(cases[i][0], &len);
		KT_AUTO_FREE char *found = strndup(id ?: "", len);

		assert_string_equal(found, cases[i][1]);
	}
}

static void a_group_holds_its_subgroups_alone(void **state)
{
	(void)state;
	assert_true(kt_cgroup_is_within("/a", "/a"));
	assert_true(kt_cgroup_is_within("/a/b", "/a"));
	assert_true(kt_cgroup_is_within("/a", "/"));
	assert_true(kt_cgroup_is_within("/", "/"));
	assert_false(kt_cgroup_is_within("/ab", "/a"));
	assert_false(kt_cgroup_is_within("/", "/a"));
	assert_false(kt_cgroup_is_within("/../a", "/"));
	assert_false(kt_cgroup_is_within("unknown", "/"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(containers_are_known_by_their_groups),
		cmocka_unit_test(a_group_holds_its_subgroups_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
