"""Allure's results, pages and report."""
